import click

from motorwatch.node_options import broker_address, node_options


@click.command()
@node_options
@click.option(
    "--plant", "demo", is_flag=True, help="The motors of `motorwatch demo`, in place of those below."
)
@click.option("--motors", type=click.IntRange(1, 10_000), default=1, help="How many motors.")
@click.option("--motor", default="simulated", help="The motor's id; several are numbered.")
@click.option("--fault", help="A fault that the motors develop, such as bearing_outer_race.")
@click.option("--triaxial", is_flag=True, help="Measure vibration on three axes at each end.")
@click.option(
    "--fault-point",
    type=click.Choice(["drive_end", "non_drive_end"]),
    default="drive_end",
    help="With --triaxial, the end at fault.",
)
@click.option("--own-fields", is_flag=True, help="Also send a counter, and a field that is not understood.")
@click.option(
    "--hours", type=click.FloatRange(0, 24 * 366), default=8, help="The history that is sent first."
)
@click.option("--interval", type=click.FloatRange(0.01, 3600), default=10, help="Seconds between readings.")
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Another seed gives other motors.")
@click.option("--live/--no-live", default=True, help="Go on in real time after the history.")
def command(
    broker: str,
    api: str,
    token: str | None,
    demo: bool,
    motors: int,
    motor: str,
    fault: str | None,
    triaxial: bool,
    fault_point: str,
    own_fields: bool,
    hours: float,
    interval: float,
    seed: int,
    live: bool,
) -> None:
    """Publish simulated motors, as their nodes would.

    A fault begins four hours into the history, and is fully grown two hours later.
    """
    import threading
    import time

    from motorwatch_core.data.quantities import NODE_CHANNELS
    from motorwatch_core.faults import FAULTS
    from motorwatch_edge.nodes.api_client import ApiClient
    from motorwatch_edge.nodes.node_publisher import NodePublisher
    from motorwatch_edge.nodes.simulate import run_plant
    from motorwatch_models.simulation.demo import demo_plant
    from motorwatch_models.simulation.plant import WITH_OWN_FIELDS, simulated_motor
    from motorwatch_models.simulation.positions import ONE_SENSOR, TRIAXIAL

    if fault is not None and fault not in FAULTS:
        raise click.BadParameter(f"choose from {', '.join(FAULTS)}", param_hint="--fault")
    if fault_point != "drive_end" and not triaxial:
        raise click.BadParameter("only a motor with --triaxial is measured there", param_hint="--fault-point")
    named = next((kind for kind in FAULTS if kind == fault), None)
    ids = [motor] if motors == 1 else [f"{motor}-{number + 1}" for number in range(motors)]
    start = time.time() - hours * 3600
    channels, positions = (
        WITH_OWN_FIELDS if own_fields else NODE_CHANNELS,
        TRIAXIAL if triaxial else ONE_SENSOR,
    )
    plant = [
        simulated_motor(
            name,
            start,
            seed + index,
            named,
            interval,
            channels=channels,
            positions=positions,
            fault_point=fault_point,
        )
        for index, name in enumerate(ids)
    ]
    if demo:
        plant = demo_plant(time.time())
    nodes = NodePublisher(broker_address(broker, api, token), [one.motor.id for one in plant])
    click.echo(f"Simulating {len(plant)} motor(s). Ctrl-C stops.", err=True)
    run_plant(plant, ApiClient(api, token), nodes, threading.Event(), hours * 3600, live)
    click.echo(f"Stored {nodes.stored} measurements.")
