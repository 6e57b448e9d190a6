"""Files in each format, built from the formats' specifications."""

import textwrap


def pdf(pages, *, bookmarks=(), comments=None, locked=False):
    """A PDF with one Latin-1 text a page; "" gives a page with no text.

    `bookmarks` are (title, page number), and `comments` maps a page number to its note.
    """
    first_page, first_mark = 5, 5 + 2 * len(pages)
    kids = " ".join(f"{first_page + 2 * index} 0 R" for index in range(len(pages)))
    marks = f"/First {first_mark} 0 R /Last {first_mark + len(bookmarks) - 1} 0 R"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        f"<< /Type /Outlines {marks if bookmarks else ''} >>",
    ]
    for number, text in enumerate(pages, 1):
        objects += _pdf_page(text, len(objects) + 2, (comments or {}).get(number))
    for index, (title, number) in enumerate(bookmarks):
        following = f"/Next {first_mark + index + 1} 0 R" if index + 1 < len(bookmarks) else ""
        target = f"[{first_page + 2 * (number - 1)} 0 R /Fit]"
        objects.append(
            f"<< /Title {_pdf_string(title)} /Parent 4 0 R /Dest {target} {following} >>"
        )
    # No empty password matches these hashes, which is all that makes a PDF ask for one.
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
    return _pdf_file(objects, f"{lock} /ID [<01> <01>]" if locked else "")


def _pdf_string(text):
    return "(" + text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)") + ")"


def _pdf_page(text, content_id, comment):
    lines = [
        part
        for line in text.splitlines()
        for part in textwrap.wrap(line, 95, break_on_hyphens=False, break_long_words=False)
    ]
    height = max(792, 100 + 12 * len(lines))
    shown = " ".join(f"{_pdf_string(line)} Tj T*" for line in lines)
    stream = f"BT /F1 10 Tf 12 TL 50 {height - 50} Td {shown} ET" if lines else "9 9 90 90 re f"
    note = (
        f"<< /Subtype /Text /Rect [0 0 9 9] /Contents {_pdf_string(comment)} >>" if comment else ""
    )
    return [
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 {height}] /Contents {content_id} 0 R "
        f"/Resources << /Font << /F1 3 0 R >> >> /Annots [{note}] >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
    ]


def _pdf_file(objects, trailer):
    data = bytearray(b"%PDF-1.4\n")
    table = ["0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        table.append(f"{len(data):010} 00000 n \n")
        data += f"{number} 0 obj\n{body}\nendobj\n".encode("cp1252")
    data += (
        f"xref\n0 {len(table)}\n{''.join(table)}trailer\n"
        f"<< /Size {len(table)} /Root 1 0 R {trailer} >>\nstartxref\n{len(data)}\n%%EOF\n"
    ).encode()
    return bytes(data)
