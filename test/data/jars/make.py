"""Writes the jars that the identity tests compare. Each is laid out as Spring Boot's are, with a jar inside it."""
import io
import zipfile


def jar(files, year, order):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, data in list(files.items())[::order]:
            method = zipfile.ZIP_STORED if name.endswith(".jar") else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0)), data, method)
    return out.getvalue()


def write(name, year=2024, order=1, code="one", library="one", main="Relay"):
    files = {
        "META-INF/MANIFEST.MF": f"Manifest-Version: 1.0\r\nBuild-Time: {year}\r\nMain-Class: {main}\r\n",
        "META-INF/maven/shop/relay/pom.properties": f"#{year}\nversion=1\n",
        "BOOT-INF/classes/Relay.class": code,
        "BOOT-INF/lib/outbox.jar": jar({"Mark.class": library, "Claim.class": "one"}, year, order),
    }
    with open(f"{name}.zip", "wb") as file:
        file.write(b"#!/bin/sh\n" + jar(files, year, order))


write("first")
write("rebuilt", year=2025, order=-1)
write("other-class", code="two")
write("other-library", library="two")
write("other-main", main="Other")
