"""The checks on recordings. Each rig is judged by models that were trained without it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from benchmarks.accuracy.rivals import EnvelopeRule, RawInputNetwork

from motorwatch_core.data.measurement import Waveform
from motorwatch_core.data.times import HOUR_S
from motorwatch_core.plant.motor import Motor
from motorwatch_models.detectors.bearings import BEARING_FAULTS
from motorwatch_models.evaluation.answers import Answer, answers
from motorwatch_models.evaluation.scoring import macro_auroc
from motorwatch_models.evaluation.trials import Protocol, trials
from motorwatch_models.files import Source, read_manifest
from motorwatch_models.monitor import Monitor
from motorwatch_models.networks import Networks
from motorwatch_models.training.bearings import train_bearings

RIGS = ("cwru", "hit", "ims", "ottawa")
VIEWS = {
    "own rate": Protocol(burst_s=1.2),
    "node wide": Protocol(node="wide"),
    "node low": Protocol(node="low"),
}
RACES = BEARING_FAULTS[:2]


@cache
def recordings(data: Path, rig: str) -> list[Source]:
    return read_manifest(data / rig / "manifest.csv")


def others(data: Path, rig: str) -> list[Source]:
    return [source for other in RIGS if other != rig for source in recordings(data, other) if source.label]


def judges(data: Path, work: Path, rig: str, judge: str) -> Networks:
    if judge == "rule":
        return replace(Networks.shipped(), bearings=EnvelopeRule(others(data, rig), work))
    path = work / f"without-{rig}.onnx"
    if not path.exists():
        train_bearings(others(data, rig), path, work)
    return Networks.shipped().using(path)


def bursts(data: Path, work: Path, rig: str, judge: str, view: str) -> dict[str, str]:
    """One burst at a time, with no history."""
    sources = [
        s for s in recordings(data, rig) if s.label and s.hints.rpm and s.hints.quantity == "vibration"
    ]
    sound = [source for source in sources if source.label not in BEARING_FAULTS]
    races = [source for source in sources if source.label in RACES and rig != "ims"]
    clear = [
        source
        for source in races
        if "diagnosable" not in source.columns["note"] and "_FE_" not in source.file
    ]
    if judge == "raw":
        network = RawInputNetwork(others(data, rig), work)
        named = [
            network.say(burst) == s.label
            for s in clear
            for burst in trials(s.measurements("")[0], VIEWS[view])
        ]
        accused = [
            network.say(burst) != "healthy"
            for s in sound
            for burst in trials(s.measurements("")[0], VIEWS[view])
        ]
        return {"named": _count(named), "accused": _count(accused)}

    def ask(chosen: list[Source], **changes: bool) -> list[Answer]:
        return list(answers(chosen, networks, replace(VIEWS[view], **changes)))

    networks = judges(data, work, rig, judge)
    everything = ask(sources if rig == "cwru" else sound + races)
    results = {
        "named": _count([answer.right for answer in everything if answer.source in clear]),
        "accused": _count([answer.accuses_bearing for answer in everything if answer.source in sound]),
        "no geometry": _count([answer.accuses_bearing for answer in ask(clear, geometry=False)]),
        "accused, no geometry": _count([answer.accuses_bearing for answer in ask(sound, geometry=False)]),
    }
    if rig == "cwru":
        results["named, all races"] = _count(
            [answer.right for answer in everything if answer.source in races]
        )
        results["macro AUROC"] = f"{macro_auroc(everything):.3f}"
    return results


def cwru_by_bearing(data: Path, work: Path) -> dict[str, str]:
    """Three folds of bearings. Each is judged by a model that saw the other two, and the other rigs."""
    sources, given = recordings(data, "cwru"), {"whole recordings": [], "bursts": []}
    units = sorted({source.unit_id for source in sources})
    for fold in range(3):
        path, unseen = work / f"cwru-fold-{fold}.onnx", units[fold::3]
        if not path.exists():
            train_bearings(others(data, "cwru") + [s for s in sources if s.unit_id not in unseen], path, work)
        tested = [source for source in sources if source.unit_id in unseen]
        for name, protocol in zip(given, (Protocol(), VIEWS["own rate"]), strict=True):
            given[name] += answers(tested, Networks.shipped().using(path), protocol)
    return {f"macro AUROC, {name}": f"{macro_auroc(own):.3f}" for name, own in given.items()}


def ims_live(data: Path, work: Path, judge: str, view: str) -> dict[str, str]:
    """Each bearing's snapshots, in order, through one monitor. A node sends both of its captures."""
    networks, results = judges(data, work, "ims", judge), {}
    for bearing in ("b1", "b3"):
        sources = [source for source in recordings(data, "ims") if source.file.startswith(bearing)]
        monitor, raised = Monitor(Motor(id=bearing, **dict(sources[0].nameplate)), networks), {}
        for source in sources:
            for finding in monitor.observe(list(_captures(source, view))).changed:
                raised.setdefault(finding.episode, f"{finding.fault} at {int(source.file[3:6])}")
        results[bearing] = ", ".join(raised.values()) or "none"
    return results


def ottawa_baseline(data: Path, work: Path, judge: str, view: str) -> dict[str, str]:
    """The healthy motor at one load is the baseline, and each other 15 Hz recording follows it."""
    networks, results = judges(data, work, "ottawa", judge), {}
    sources = [s for s in recordings(data, "ottawa") if s.file.endswith("motor.wav") and s.hints.rpm == 900]
    for baseline in (source for source in sources if source.label == "healthy"):
        said = {}
        for source in (source for source in sources if source is not baseline):
            monitor = Monitor(Motor(id="motor", **dict(baseline.nameplate)), networks)
            monitor.observe(list(_captures(baseline, view)))
            monitor.observe(list(_captures(source, view, time=HOUR_S)))
            said[source.file[:7]] = "+".join(finding.fault for finding in monitor.findings)
        flagged = [bool(fault) for name, fault in said.items() if not name.startswith("H")]
        results[baseline.file[:7]] = f"{_count(flagged)} flagged; {said}"
    return results


def itsc(data: Path) -> dict[str, str]:
    sources = [source for source in recordings(data, "itsc") if "looks_healthy" not in source.columns["note"]]
    given = list(answers(sources, Networks.shipped(), Protocol()))
    return {
        "shorts named": _count([answer.right for answer in given if answer.label != "healthy"]),
        "healthy flagged": _count([not answer.right for answer in given if answer.label == "healthy"]),
    }


def _captures(source: Source, view: str, time: float = 0) -> Iterator[Waveform]:
    (waveform,) = source.measurements("node", time)
    for protocol in [Protocol()] if view == "own rate" else [VIEWS["node wide"], VIEWS["node low"]]:
        yield from trials(waveform, protocol)


def _count(flags: list[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} = {100 * sum(flags) / len(flags):.1f}%" if flags else ""
