"""What to tell a user whose server answers, but with a certificate that is not trusted."""


def advice(cause: str, otherwise: str) -> str:
    if "CERTIFICATE_VERIFY_FAILED" in cause:  # httpx keeps only the text of OpenSSL's error.
        return (
            "Set SSL_CERT_FILE to its certificate or its authority's, and use the name in that certificate."
        )
    return otherwise
