"""Writes a declaration in Doxygen's XML as a user reads it: spaced as in the headers, and without `where`."""
import re

WIDTH = 88


def text_of(node):
    return "" if node is None else " ".join("".join(node.itertext()).split())


def tidy(code):
    """Undoes Doxygen's spacing, and leaves out the namespaces and specifiers that say nothing to a caller."""
    code = re.sub(r"\b(penstock|detail)::|\b(constexpr|inline)\b ?|\[\[.*?\]\] ?", "", code)
    code = re.sub(r"(?<=\w)< ", "<", code)
    code = re.sub(r" >(?!=| \d)", ">", code)
    code = re.sub(r"(?<=[\w>]) ([&*]+)(?=$|[,>)]|\.\.\.)", r"\1", code)
    return re.sub(r"(\.\w+)=", r"\1 = ", code)


def type_of(node):
    declared = tidy(text_of(node.find("type")) + text_of(node.find("argsstring")))
    return f"static {declared}" if node.get("static") == "yes" else declared


def default_of(node):
    """A variable's initializer."""
    return re.sub(r"^= ?", "", tidy(text_of(node.find("initializer")))).replace("{ }", "{}")


def parameter(node):
    default = tidy(text_of(node.find("defval")))
    declared = f"{tidy(text_of(node.find('type')))} {text_of(node.find('declname'))}".strip()
    return f"{declared} = {default}" if default else declared


def is_hidden(node):
    """Whether this is a parameter that callers leave out."""
    kind = text_of(node.find("type"))
    return node.find("defval") is not None and (kind == "Where" or "detail::" in kind)


def is_internal(function):
    """Whether only the library can call it, or nobody calls it by name."""
    name, result, rest = (text_of(function.find(part)) for part in ("name", "type", "argsstring"))
    types = [text_of(each.find("type")) for each in function.findall("param") if not is_hidden(each)]
    has_hidden_type = (any("detail::" in each and "type_identity" not in each for each in types) or
                       re.match(r"(const )?(std::\w+_ptr< ?)?detail::", result))
    is_implicit = name.startswith("~") or name in ("operator=", "operator==", "operator<=>", "operator<<")
    is_deduction_guide = not result and "->" in rest
    only_refuses = re.search(r"= ?delete", rest) or (name == "operator|" and function.find("param/declname") is None)
    return bool(has_hidden_type or is_implicit or is_deduction_guide or only_refuses)


def wrapped(start, items, end):
    """`start`, the items with commas between, and `end`, in lines of about WIDTH."""
    lines = [start]
    indent = " " * (len(start) if len(start) + max(map(len, items), default=0) < WIDTH else 4)
    for number, item in enumerate(items):
        item += "," if number + 1 < len(items) else ""
        if len(lines[-1]) + len(item) >= WIDTH:
            lines.append(indent + item)
        else:
            lines[-1] += (" " if number else "") + item
    return "\n".join(lines) + end


def head(node):
    """The lines `template` and `requires`, if there are any."""
    parameters = [parameter(each) for each in node.findall("templateparamlist/param")]
    clause = tidy(text_of(node.find("requiresclause")))
    template = wrapped("template <", parameters, ">\n") if parameters else ""
    return template + (f"  requires {clause}\n" if clause else "")


def of_function(name, node):
    start, result = head(node), ("static " if node.get("static") == "yes" else "") + tidy(text_of(node.find("type")))
    end = ")" + " const" * (node.get("const") == "yes") + {"lvalue": "&", "rvalue": "&&"}.get(node.get("refqual"), "")
    if result.startswith("::"):  # Doxygen has cut a constructor's `requires A::template b<C>` in two
        start, result = f"{start.rstrip()}{result}\n", ""
    if start.startswith("  requires"):  # it is no template, so the clause comes last
        start, end = "", f"{end}\n{start.rstrip()}"
    parameters = [parameter(each) for each in node.findall("param") if not is_hidden(each)]
    return start + wrapped(f"{result} {tidy(name)}(".lstrip(), parameters, end + ";")


def bases_of(node):
    return [tidy(text_of(base)) for base in node.findall("basecompoundref")
            if base.get("prot") == "public" and "detail::" not in text_of(base)]


def of_class(name, node):
    bases = ", ".join(f"public {base}" for base in bases_of(node))
    return f"{head(node)}{node.get('kind')} {tidy(name)}{' : ' * bool(bases)}{bases};"


def of_alias(name, node):
    return f"{head(node)}using {tidy(name)} = {type_of(node)};"


def of_concept(name, node):
    return f"{head(node)}concept {tidy(name)};"


def of_variable(name, node):
    default = default_of(node)
    return f"{head(node)}constexpr {type_of(node)} {tidy(name)}{' = ' * bool(default)}{default};"
