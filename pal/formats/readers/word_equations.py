"""Word's equations, by ECMA-376, part 1, 22.1."""

from pal.formats import equations
from pal.formats.readers.word_styles import setting, value_of
from pal.formats.xml_parsing import Element, local


def equation_text(equation: Element) -> str:
    follows_another = local(equation.getparent().tag) == "oMathPara" and any(
        True for _ in equation.itersiblings("{*}oMath", preceding=True)
    )
    return "\n" * follows_another + equations.line(_flattened(equation))


def _flattened(element: Element) -> str:
    if (name := local(element.tag)) == "t":
        return equations.token(element.text or "")
    settings = {local(each.tag): each for each in element.iterfind(f"{{*}}{name}Pr/*")}
    children = [(local(child.tag), _flattened(child)) for child in element]
    parts, bases = dict(children), [text for tag, text in children if tag in ("e", "mr")]
    base, below, above = (parts.get(tag, "") for tag in ("e", "sub", "sup"))

    def value(key: str, default: str = "") -> str:
        return value_of(settings[key]) if key in settings else default

    is_deleted = "ctrlPr" in settings and settings["ctrlPr"].find(".//{*}del") is not None
    match "" if is_deleted else name:
        case "f":
            return equations.fraction(
                parts.get("num", ""), parts.get("den", ""), value("type") != "noBar"
            )
        case "rad":
            return equations.root(base, parts.get("deg", ""))
        case "sSub" | "sSup" | "sSubSup":
            return equations.scripted(base, below, above)
        case "sPre":
            return equations.GAP + equations.scripted("", below, above) + base
        case "nary":
            return equations.scripted(value("chr", "∫"), below, above) + base
        case "d":
            return value("begChr", "(") + value("sepChr", "|").join(bases) + value("endChr", ")")
        case "acc":
            return equations.stacked(base, "", value("chr", "^"))
        case "bar" | "groupChr" | "limLow" | "limUpp":
            sign = parts.get("lim", "¯" if name == "bar" else value("chr", "⏟"))
            is_over = name == "limUpp" or value("pos") == "top"
            return equations.stacked(base, *(("", sign) if is_over else (sign, "")))
        case "fName":
            return equations.GAP + "".join(text for _, text in children) + equations.GAP
        case "mr":
            return equations.row(bases)
        case "m" | "eqArr":  # in which & aligns the rows, and # sets off a number
            return equations.table([row.replace("&", "").replace("#", " ") for row in bases])
        case "phant" if "show" in settings and not setting(settings["show"]):
            return ""
    return "".join(text for _, text in children)
