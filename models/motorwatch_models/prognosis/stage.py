"""Says how far a part's wear has gone, and when that is critical."""

from dataclasses import replace

from motorwatch_core.faults import FAULTS, Fault
from motorwatch_core.finding import Figure, Stage
from motorwatch_models.findings.symptom import Symptom, rounded
from motorwatch_models.state.course import Outlook

_DAMAGE: tuple[Fault, ...] = (*(fault for fault in FAULTS if fault.startswith("bearing")), "gear")
_WEAR: tuple[Fault, ...] = (*_DAMAGE, "lubrication", "impacts")
_UNEXPLAINED: tuple[Fault, ...] = ("anomaly", "high_vibration")  # These are wear if their course grows.
_LEVEL = "level over the baseline"
_DEVELOPING_DB = 6  # The level has doubled.
_SEVERE_DB = 12  # A damaged bearing that has grown this much louder is near its end.
BREAKING_UP_DB = 10  # All bands rise so far only once the damage has spread around the bearing.
SPREADING_DB = 6  # Damage that has doubled again since it first raised the level is spreading.


def staged(wear: Symptom, rises_db: dict[str, float]) -> Symptom:
    """Wear is sized by how much louder it has made the motor."""
    if not rises_db:
        return wear
    rise_db = max(rises_db.values())
    wear = _with_rise(wear, rise_db)
    if not wear.severity or rise_db < _SEVERE_DB:
        return wear
    why = f"The level is {rise_db:.0f} dB over the baseline, and from {_SEVERE_DB} dB that is critical."
    return _critical(wear, why)


def may_be_wear(symptom: Symptom) -> bool:
    shakes = (symptom.evidence.channel or "").startswith(("vibration", "acceleration"))
    return symptom.fault in _WEAR or (symptom.fault in _UNEXPLAINED and shakes)


def stage_of(symptom: Symptom, outlook: Outlook | None) -> Stage | None:
    """Return none for what is not known to be wear, and where there is no past to size it by."""
    outlook = outlook or Outlook()
    if not may_be_wear(symptom) or (symptom.fault in _UNEXPLAINED and not outlook.grew):
        return None
    if outlook.breaking_up:
        return "final"
    rise_db = _rise_db(symptom)
    if outlook.worst_db is not None and not (symptom.severity == "critical" and rise_db):
        rise_db = outlook.worst_db  # Wear does not go back, though its level may.
    if outlook.growth_db >= SPREADING_DB or (rise_db or 0) >= _SEVERE_DB:
        return "advanced"
    return None if rise_db is None else "developing" if rise_db >= _DEVELOPING_DB else "early"


def has_been_mended(gone: Symptom, outlook: Outlook | None) -> bool:
    """Advanced wear does not go by itself. If the level is back down too, somebody has seen to it."""
    if not outlook or outlook.rise_db is None or outlook.rise_db >= _DEVELOPING_DB:
        return False
    return stage_of(gone, outlook) in ("advanced", "final")


def by_its_course(symptom: Symptom, outlook: Outlook | None) -> Symptom:
    """Damage that has spread stays critical, also while its edges are rolled smooth and its level falls.

    A passed limit keeps the figure and the severity that its limits give.
    """
    if not outlook or symptom.level is not None or not may_be_wear(symptom):
        return symptom
    # A waveform's growing wear is followed by one figure, whichever band or line shows it best.
    if outlook.grew and outlook.rise_db is not None and not symptom.field and _rise_db(symptom) is None:
        symptom = _with_rise(symptom, outlook.rise_db)
    if symptom.severity != "warning" or not (why := _why_critical(symptom, outlook)):
        return symptom
    return replace(_critical(symptom, why), next_limit=None)


def _critical(symptom: Symptom, why: str) -> Symptom:
    evidence = replace(symptom.evidence, summary=f"{symptom.evidence.summary} {why}")
    return replace(symptom, severity="critical", evidence=evidence)


def _why_critical(symptom: Symptom, outlook: Outlook) -> str:
    if outlook.breaking_up:
        return f"All bands have risen by {BREAKING_UP_DB} dB or more, as they do when a bearing breaks up."
    if symptom.fault in _DAMAGE and outlook.growth_db >= SPREADING_DB:
        return (
            f"The damage has spread: it grew by {outlook.growth_db:.0f} dB after it first rose, "
            f"and from {SPREADING_DB} dB that is critical."
        )
    return ""


def _with_rise(wear: Symptom, rise_db: float) -> Symptom:
    figure = Figure(_LEVEL, rounded(rise_db), "dB", _SEVERE_DB, 0)
    evidence = replace(wear.evidence, figures=(figure, *wear.evidence.figures))
    return replace(wear, evidence=evidence, next_limit=_SEVERE_DB if rise_db < _SEVERE_DB else None)


def _rise_db(symptom: Symptom) -> float | None:
    return next((figure.value for figure in symptom.evidence.figures if figure.name == _LEVEL), None)
