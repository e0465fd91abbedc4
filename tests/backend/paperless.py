"""A stand-in for paperless-ngx 3.0 on loopback, with the habits of the real one that can trip a client up.

An upload is only queued, and belongs to its account. The same bytes make a second document. A title is a
template. A serial number is in use even in the trash. A version's task names the version. A filter that it
does not know is ignored, and a listing comes in pages whose links name another host.
"""

import hashlib
import itertools
import json
import re
import threading
import uuid
from datetime import UTC, datetime
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "5ec2e7" * 6
STATION = 3


class Answer(Exception):
    """A status other than 200, and its body."""


class FakePaperless:
    def __init__(self, tls=None, page_size=3):
        self.documents, self.trash, self.types, self.tasks, self.files, self.history = {}, {}, {}, [], {}, {}
        self.paused = False
        """Tasks stay pending."""
        self.down = False
        """A proxy answers 502, or this status."""
        self.after_upload = None
        """Called once an upload is queued. If it returns True, the answer is lost."""
        self.delayed = None
        """If it is a list, a proxy keeps the next upload there and answers 504. Calling it passes it on."""
        self.after_change = None
        """Called once a PATCH is applied. If it returns True, the answer is lost."""
        self.appended = b""
        """What a pre-consume script adds to each file."""
        self.guess = None
        """The type that it gives by itself to a document that comes with none."""
        self.denied = ()
        """Parts of the paths that the account may not use."""
        self._page_size, self._ids, self._queue, self._lock = (
            page_size,
            itertools.count(1),
            [],
            threading.RLock(),
        )
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    # What people and the server's worker do.

    def type_id(self, name):
        found = next((one["id"] for one in self.types.values() if one["name"] == name), None)
        return found or self._add_type({"name": name, "owner": None})["id"]

    def add(self, content, name="scan.pdf", owner=None, **fields):
        with self._lock:
            number = next(self._ids)
            document = {"id": number, "title": name, "document_type": None, "archive_serial_number": None}
            document |= {"owner": owner, "original_file_name": name, "mime_type": "application/pdf"}
            self.documents[number], self.history[number] = document | fields | {"versions": []}, []
            self.add_version(number, content, number)
            return number

    def add_version(self, number, content, version=None):
        version = version or next(self._ids)
        self.documents[number]["versions"].insert(
            0, {"id": version, "checksum": hashlib.sha256(content).hexdigest()}
        )
        self.files[number] = content
        self.edit(number, None)
        return version

    def edit(self, number, person, **fields):
        with self._lock:
            document = self.documents[number]
            changes = {key: [str(document[key]), str(value)] for key, value in fields.items()}
            actor = person and {"id": 4, "username": person}
            self.history[number].insert(0, {"id": next(self._ids), "changes": changes, "actor": actor})
            document.update(fields, modified=datetime.now(UTC).isoformat())

    def shown(self):
        """What a colleague sees: each document's type, by its title."""
        with self._lock:
            names = {one["id"]: one["name"] for one in self.types.values() if one["owner"] is None}
            shared = [one for one in self.documents.values() if one["owner"] is None]
            return {one["title"]: names.get(one["document_type"]) for one in shared}

    def titled(self, title):
        [found] = (one for one in list(self.documents.values()) if one["title"] == title)
        return found

    def _uses(self, serial):
        return serial and any(
            one["archive_serial_number"] == serial for one in (self.documents | self.trash).values()
        )

    def _consume(self, task, content, fields, root):
        name, content = task["input_data"]["filename"], content + self.appended
        if root:
            return {"document_id": self.add_version(root, content)}
        if self._uses(serial := fields.get("archive_serial_number")):
            return {"error_message": f"{name}: Not consuming {name}: Given ASN {serial} already exists!"}
        fields["title"] = re.sub(r"\{\{.*?\}\}", "49", fields.get("title", name))[:127]
        number = self.add(content, name, STATION, **fields)
        if self.guess and "document_type" not in fields:
            self.edit(number, None, document_type=self.type_id(self.guess))
        return {"document_id": number}

    # The API.

    def answer(self, method, path, query, body):
        with self._lock:
            while self._queue and not self.paused:
                task, *upload = self._queue.pop(0)
                task["result_data"] = self._consume(task, *upload)
                task["status"] = "success" if "document_id" in task["result_data"] else "failure"
            if any(part in path for part in self.denied) or (method == "POST" and not path.endswith("/")):
                raise Answer(403, "Insufficient permissions")
            match method, *path.strip("/").split("/")[1:]:
                case "GET", "documents":
                    return self._page(self._filtered(query), query)
                case "POST", "documents", "post_document":
                    return self._upload(body, None)
                case _, "documents", number, *rest:
                    if method == "PATCH" and "fields" in query:  # any other is dropped, with no word
                        body = {key: body[key] for key in body.keys() & query["fields"].split(",")}
                    return self._about_document(method, int(number), rest, body)
                case "GET", "tasks":
                    tasks = [one for one in self.tasks if query.get("task_id") in (None, one["task_id"])]
                    name = query.get("name", "")
                    return self._page([one for one in tasks if name in one["input_data"]["filename"]], query)
                case "GET", "trash":
                    return self._page(list(self.trash.values()), query)
                case "GET", "document_types":
                    return self._page(list(self.types.values()), query)
                case "POST", "document_types":
                    return self._add_type(body)
            raise Answer(302, "")

    def _about_document(self, method, number, rest, body):
        document = self.documents.get(number)
        if not document or document["owner"] not in (None, STATION):
            raise Answer(404, {"detail": "No Document matches the given query."})
        match method, *rest:
            case ("PATCH",):
                if self._uses(body.get("archive_serial_number")):
                    raise Answer(400, {"archive_serial_number": ["This number already exists."]})
                self.edit(number, "station", **body)
            case ("DELETE",):
                self.trash[number] = self.documents.pop(number)
                raise Answer(204, "")
            case "DELETE", "versions", version:
                document["versions"] = [one for one in document["versions"] if one["id"] != int(version)]
            case "GET", "history":
                return self.history[number]
            case "GET", "download":
                return self.files[number]
            case "POST", "update_version":
                return self._upload(body, number)
        return document

    def _add_type(self, fields):
        if any(one["name"] == fields["name"] for one in self.types.values()):
            raise Answer(400, {"error": "Object violates owner / name unique constraint"})
        added = {"id": next(self._ids), "owner": STATION, "matching_algorithm": 1} | fields
        self.types[added["id"]] = added
        return added

    def _upload(self, form, root):
        if self.delayed == []:
            self.delayed.append(lambda: self._upload(form, root))
            raise Answer(504, "<html>Gateway Timeout</html>")
        name, content = form.pop("document")
        fields = {key: value.decode() for key, (_, value) in form.items()}
        for key in fields.keys() & {"document_type", "archive_serial_number"}:
            if not fields[key].isdigit():
                raise Answer(400, {key: ["A valid integer is required."]})
            fields[key] = int(fields[key])
        if fields.get("document_type") not in (None, *self.types):
            raise Answer(400, {"document_type": ["Invalid pk - object does not exist."]})
        task = {"task_id": str(uuid.uuid4()), "status": "pending", "input_data": {"filename": name}}
        task |= {"owner": None if root else STATION, "result_data": None}
        self.tasks.insert(0, task)
        self._queue.append((task, content, fields, root))
        return task["task_id"]

    def _filtered(self, query):
        tests = {
            "checksum__iexact": lambda one, value: one["versions"][-1]["checksum"] == value.lower(),
            "document_type__id": lambda one, value: one["document_type"] == int(value),
            "modified__gt": lambda one, value: one["modified"] > value,
            "owner__isnull": lambda one, _: one["owner"] is None,
        }
        found = [one for one in self.documents.values() if one["owner"] in (None, STATION)]
        for name in tests.keys() & query.keys():
            found = [one for one in found if tests[name](one, query[name])]
        order = query.get("ordering", "id")
        return sorted(found, key=lambda one: one[order.lstrip("-")], reverse=order.startswith("-"))

    def _page(self, items, query):
        number, size = int(query.get("page", 1)), min(int(query.get("page_size", 25)), self._page_size)
        if number > 1 and (number - 1) * size >= len(items):
            raise Answer(404, {"detail": "Invalid page."})
        following = "http://behind-the-proxy.invalid/" if number * size < len(items) else None
        return {"count": len(items), "next": following, "results": items[(number - 1) * size : number * size]}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _body(self):
        data, kind = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers["Content-Type"]
        if kind and kind.startswith("multipart/"):
            message = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + data, policy=policy.HTTP)
            return {
                part.get_param("name", header="content-disposition"): (
                    part.get_filename(),
                    part.get_payload(decode=True),
                )
                for part in message.iter_parts()
            }
        return json.loads(data or "null")

    def _serve(self):
        fake, address, body = self.server.fake, urlsplit(self.path), self._body()
        try:
            if fake.down:
                raise Answer(502 if fake.down is True else fake.down, "<html>No server</html>")
            if self.headers["Authorization"] != f"Token {TOKEN}":
                raise Answer(401, {"detail": f"Invalid token: {self.headers['Authorization']}"})
            if self.headers["Accept"] != "application/json; version=10":
                raise Answer(406, {"detail": 'Invalid version in "Accept" header.'})
            status, result = (
                200,
                fake.answer(self.command, address.path, dict(parse_qsl(address.query)), body),
            )
            if isinstance(result, str) and fake.after_upload and fake.after_upload():
                return
            if self.command == "PATCH" and fake.after_change and fake.after_change():
                return
        except Answer as answer:
            status, result = answer.args
        is_json = not isinstance(result, bytes) and (status == 200 or isinstance(result, dict))
        data = json.dumps(result).encode() if is_json else result if status == 200 else result.encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if is_json else "text/html")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = _serve
