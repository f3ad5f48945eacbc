import struct

from tools.guests import library


def test_entries_are_sorted_bytewise_and_point_at_their_files():
    files = {"/a/b": b"one", "/é": b"two", "/a.b": b"", "/B": b"\0three"}
    packed = library.pack(files)
    assert packed[:12] == b"STKLIB1\n\4\0\0\0"
    found = [
        (packed[path : path + path_size].decode(), packed[data : data + data_size])
        for path, path_size, data, data_size in struct.iter_unpack("<4I", packed[12 : 12 + 4 * 16])
    ]
    assert found == [(path, files[path]) for path in ("/B", "/a.b", "/a/b", "/é")]
