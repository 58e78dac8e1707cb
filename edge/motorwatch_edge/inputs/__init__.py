"""An input turns its protocol into measurements and a way to acknowledge them."""
