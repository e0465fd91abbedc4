"""Writing XML, for ALTO and METS."""

import re
from xml.etree.ElementTree import Element, indent, tostring

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"


def tag(name: str, *content: Element | str, **attributes: object) -> Element:
    """An XML element. Attributes that are None are left out, and `__` in a name stands for a colon."""
    given = {key.replace("__", ":"): str(value) for key, value in attributes.items() if value is not None}
    element = Element(name, given)
    element.extend(one for one in content if not isinstance(one, str))
    element.text = "".join(one for one in content if isinstance(one, str))
    return element


def document(root: Element) -> bytes:
    indent(root)
    text = _NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
