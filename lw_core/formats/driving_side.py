"""Which side of the road a country's traffic keeps to."""

from lw_core.errors import extra
from lw_core.scene.scene import Side

_KEEPING_LEFT = dict(
    codes.split("/")
    for codes in """
    AG/ATG AI/AIA AU/AUS BB/BRB BD/BGD BM/BMU BN/BRN BS/BHS BT/BTN BW/BWA CC/CCK CK/COK CX/CXR CY/CYP DM/DMA FJ/FJI
    FK/FLK GB/GBR GD/GRD GG/GGY GS/SGS GY/GUY HK/HKG ID/IDN IE/IRL IM/IMN IN/IND JE/JEY JM/JAM JP/JPN KE/KEN KI/KIR
    KN/KNA KY/CYM LC/LCA LK/LKA LS/LSO MO/MAC MS/MSR MT/MLT MU/MUS MV/MDV MW/MWI MY/MYS MZ/MOZ NA/NAM NF/NFK NP/NPL
    NR/NRU NU/NIU NZ/NZL PG/PNG PK/PAK PN/PCN SB/SLB SC/SYC SG/SGP SH/SHN SR/SUR SZ/SWZ TC/TCA TH/THA TK/TKL TL/TLS
    TO/TON TT/TTO TV/TUV TZ/TZA UG/UGA VC/VCT VG/VGB VI/VIR WS/WSM ZA/ZAF ZM/ZMB ZW/ZWE
    """.split()
)
"""By their ISO 3166 codes of two and of three letters."""


def side_in_country(code: str) -> Side:
    return "left" if code in _KEEPING_LEFT.values() else "right"


def side_at(longitude: float, latitude: float) -> Side:
    """The time zone tells the country."""
    with extra("maps"):
        import pytz
        import tzfpy
    zone = tzfpy.get_tz(longitude, latitude)
    return "left" if any(zone in pytz.country_timezones.get(code, ()) for code in _KEEPING_LEFT) else "right"
