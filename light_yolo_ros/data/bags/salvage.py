"""Reading a storage file from its start, without the index that a power loss leaves unwritten.

Each reader yields what it can and then raises, if the file is damaged.
"""

import bz2
import io
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap import records as mcap_records
from mcap.stream_reader import StreamReader
from rosbags.rosbag1.reader import Header, RecordType, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from .records import Record, Topic

_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_ROS1_UNPACKERS = {"none": bytes, "bz2": bz2.decompress, "lz4": lz4.frame.decompress}


def scan(file: Path) -> Iterator[Record]:
    if file.suffix == ".zstd":
        with tempfile.TemporaryDirectory() as folder, zstandard.open(file) as packed:
            with Path(folder, file.stem).open("wb") as plain:
                shutil.copyfileobj(packed, plain)
            yield from scan(Path(folder, file.stem))
        return
    yield from {".mcap": _mcap, ".db3": _sqlite}.get(file.suffix, _ros1)(file)


def _mcap(file: Path) -> Iterator[Record]:
    schemas, topics = {}, {}
    with file.open("rb") as stream:
        for item in StreamReader(stream, validate_crcs=True).records:
            if isinstance(item, mcap_records.Schema):
                schemas[item.id] = normalize_msgtype(item.name), item.data.decode()
            elif isinstance(item, mcap_records.Channel):
                type_name, definition = schemas.get(item.schema_id, ("", ""))
                topics[item.id] = Topic(
                    item.topic, type_name, definition, item.message_encoding == "ros1"
                )
            elif isinstance(item, mcap_records.Message):
                yield Record(topics[item.channel_id], item.log_time, item.data)


def _sqlite(file: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as folder:
        # The newest messages may be in the write-ahead log, and reading that alters the files.
        log = file.with_name(f"{file.name}-wal")
        if log.exists():
            shutil.copyfile(log, Path(folder, log.name))
            file = shutil.copyfile(file, Path(folder, file.name))
        address = file.resolve().as_uri() + ("" if log.exists() else "?immutable=1")
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.execute("PRAGMA writable_schema=ON")  # accepts a file shorter than it claims
            rows = database.execute("SELECT id, name, type FROM topics")
            topics = {number: Topic(name, kind) for number, name, kind in rows}
            query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
            for number, recorded_ns, data in database.execute(query):
                yield Record(topics[number], recorded_ns, data)


def _ros1(file: Path) -> Iterator[Record]:
    with file.open("rb") as stream:
        if stream.readline(20) != _ROS1_MAGIC:
            raise ValueError("it is not a ROS 1 bag")
        yield from _ros1_records(stream, file.stat().st_size, {})


def _ros1_records(stream: BinaryIO, end: int, topics: dict[int, Topic]) -> Iterator[Record]:
    while stream.tell() < end:
        header = Header.read(stream)
        kind = header.get_uint8("op")
        if kind == RecordType.CONNECTION:
            about = Header.read(stream)
            type_name, definition = about.get_string("type"), about.get_string("message_definition")
            topic = Topic(
                header.get_string("topic"), normalize_msgtype(type_name), definition, True
            )
            topics[header.get_uint32("conn")] = topic
            continue
        data = read_bytes(stream, read_uint32(stream))
        if kind == RecordType.CHUNK:
            chunk = _ROS1_UNPACKERS[header.get_string("compression")](data)
            yield from _ros1_records(io.BytesIO(chunk), len(chunk), topics)
        elif kind == RecordType.MSGDATA:
            yield Record(topics[header.get_uint32("conn")], header.get_time("time"), data)
