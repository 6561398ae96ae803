"""Reads, probes and writes filters as docs/format.md says, with none of the C code."""

import ctypes
import functools
import json
import math
import re
import struct
from dataclasses import dataclass, field, replace
from decimal import Decimal

XXH64 = ctypes.CDLL("libxxhash.so.0").XXH64
XXH64.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
XXH64.restype = ctypes.c_uint64

MASK = 2**64 - 1
SALTS = [0x47B6137B, 0x44974D91, 0x8824AD5B, 0xA2B7289D,
         0x705495C7, 0x2DF1424B, 0x9EFC4947, 0x5C6BFB31]
HEADER = struct.Struct("<3sBHHIdQQ")
LAYER = struct.Struct("<QIIIBBH")


def H(data, seed):
    return XXH64(data, len(data), seed & MASK)


def W(number, seed):
    return H(struct.pack("<Q", number & MASK), seed)


def split_kind(kind):
    """Returns the kind's word and the kinds of its parts, if it has any."""
    word, parenthesis, inside = kind.partition("(")
    if not parenthesis:
        return word, None
    parts, depth = [""], 0
    for character in inside[:-1]:
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return word, [part for part in parts if part]


def hash_numeric(text, seed):
    specials = {"NaN": 0xC000, "Infinity": 0xD000, "-Infinity": 0xF000}
    sign, weight, digits = specials.get(text, 0), 0, []
    if text not in specials and Decimal(text) != 0:
        negative, decimals, exponent = Decimal(text).as_tuple()
        sign = 0x4000 * negative
        whole = int("".join(map(str, decimals))) * 10 ** (exponent % 4)
        weight = exponent // 4 - 1
        while whole:
            whole, digit = divmod(whole, 10000)
            weight += 1
            if digit or digits:
                digits.insert(0, digit)
    return H(struct.pack(f"<{len(digits)}H", *digits), W(sign << 16 | weight & 0xFFFF, seed))


def hash_json(value, seed):
    if value is None or isinstance(value, bool):
        return W([None, False, True].index(value), seed)
    if isinstance(value, Decimal):
        return hash_numeric(str(value), W(3, seed))
    if isinstance(value, str):
        return H(value.encode(), W(4, seed))
    if isinstance(value, list):
        return functools.reduce(lambda h, item: hash_json(item, h), value,
                                W(len(value) << 8 | 5, seed))
    members = sum(hash_json(item, hash_json(key, 0)) for key, item in value.items())
    return W(members, W(len(value) << 8 | 6, seed))


def hash_parts(kinds, values, h):
    for kind, value in zip(kinds, values, strict=True):
        h = H(b"", ~h) if value is None else hash_key(kind, value, h)
    return h


def hash_range(element, value, seed):
    brackets, *bounds = value
    flags = (brackets == "empty") + 2 * ("[" in brackets) + 4 * ("]" in brackets)
    return hash_parts([element] * 2, bounds or [None] * 2, W(flags, seed))


def hash_key(kind, value, seed=0):
    """Hashes a value given as in the third column of test/data/hashes.tsv."""
    word, parts = split_kind(kind)
    if word == "row":
        return hash_parts(parts, value, seed + 1)
    if word == "array":
        dimensions, elements = value
        h = W(len(dimensions), seed)
        for lower_bound, length in dimensions:
            h = W(lower_bound << 32 | length, h)
        return hash_parts(parts * len(elements), elements, h)
    if parts and "multirange" in word:
        h = W(len(value), seed)
        for each in value:
            h = hash_range(parts[0], each, h)
        return h
    if parts:
        return hash_range(parts[0], value, seed)
    if kind in ("text", "text+bpchar") or kind.partition("[")[0] == "enum":
        return H(value.encode(), seed)
    if kind == "bpchar":
        return H(value.rstrip(" ").encode(), seed)
    if kind == "jsonb":
        return hash_json(json.loads(value, parse_int=Decimal, parse_float=Decimal), seed)
    if kind in ("binary", "uuid"):
        return H(bytes.fromhex(value), seed)
    if kind == "numeric":
        return hash_numeric(value, seed)
    if kind == "float":
        if math.isnan(float(value)):
            return W(0x7FF8000000000000, seed)
        return H(struct.pack("<d", float(value) + 0.0), seed)
    if kind == "timetz":
        return H(struct.pack("<qi", *value), seed)
    if kind == "interval":
        months, days, microseconds = value
        return W((30 * months + days) * 86_400_000_000 + microseconds, seed)
    if kind == "int32" and -(2**31) <= value < 2**32:
        return H(struct.pack("<I", value % 2**32), 0)
    # The other scalars, and the result of a type's own hash function.
    return W(value, seed)


def block_rate(load):
    rate, chance = 0, math.exp(-load)
    for i in range(1, 513):
        chance *= load / i
        rate += chance * (1 - (31 / 32) ** i) ** 8
    return rate


@functools.cache
def best_load(target):
    low, high = 0, 128
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if block_rate(middle) <= target else (low, middle)
    return low


@dataclass
class Layer:
    capacity: int
    blocks_per_key: int
    words: list
    screened: int = 0
    new_hash: int = 0

    @classmethod
    def sized(cls, keys, rate):
        per_key = 1 if rate >= 0.001 else math.ceil(-math.log10(rate) / 2 - 1e-9)
        even = keys * per_key / best_load((0.98 * rate) ** (1 / per_key))
        return cls(keys, per_key, [0] * 8 * math.ceil(even + 0.75 * math.sqrt(even)))

    @property
    def nblocks(self):
        return len(self.words) // 8

    @property
    def weight(self):
        counts = [word.bit_count() for word in self.words]
        return sum(math.prod(counts[i : i + 8]) for i in range(0, len(counts), 8))

    @property
    def bits_set(self):
        return sum(word.bit_count() for word in self.words)

    @property
    def rate(self):
        return (self.weight / (self.nblocks * 2**40)) ** self.blocks_per_key

    @property
    def keys(self):
        m, s = 256 * self.nblocks, self.screened / 65536
        insertions = math.log1p(-min(self.bits_set, m - 0.5) / m) / math.log1p(-8 / m)
        return insertions / self.blocks_per_key / ((1 - s) * (1 - 0.2 * s * s))

    def bits(self, h):
        for n in range(self.blocks_per_key):
            x = W(h, n) if n else h
            block = (x >> 32) * self.nblocks >> 32
            for i, salt in enumerate(SALTS):
                yield 8 * block + i, x * salt % 2**32 >> 27

    def holds(self, h):
        return all(self.words[i] >> bit & 1 for i, bit in self.bits(h))

    def with_key(self, h):
        words = list(self.words)
        for i, bit in self.bits(h):
            words[i] |= 1 << bit
        return replace(self, words=words)


def require(condition, rule):
    if not condition:
        raise ValueError(f"validation rule {rule} is broken")


def check_kind(kind):
    require(re.fullmatch(rb"[!-~]*", kind), 7)
    depth = 0
    for character in kind.decode():
        depth += (character == "(") - (character == ")")
        require(depth > 0 or (depth == 0 and character not in ",?"), 7)
    require(depth == 0, 7)


@dataclass
class Filter:
    fpp: float
    kind: str = ""
    layers: list = field(default_factory=list)
    count: int = 0
    flags: int = 0

    @classmethod
    def from_text(cls, text):
        return cls.from_bytes(bytes.fromhex(text.strip().removeprefix("\\x")))

    @classmethod
    def from_bytes(cls, data):
        require(HEADER.size + 16 <= len(data) <= 524_288_004, 3)
        magic, version, flags, nlayers, length, fpp, count, kind_id = HEADER.unpack_from(data)
        require(magic == b"blm" and version in (1, 2), 1)
        require(data[-8:] == struct.pack("<Q", H(data[:-8], 0)), 2)
        require(flags <= 3 and nlayers <= 32000 and (length or flags <= 1), 4)
        require(1e-9 <= fpp <= 0.25, 5)
        require(flags & 1 <= count < 2**63, 6)

        kind_at = HEADER.size + nlayers * LAYER.size
        at = kind_at + (length | 7) + 1
        require(at <= len(data), 3)
        layers = list(LAYER.iter_unpack(data[HEADER.size : kind_at]))
        require(at + 32 * sum(layer[3] for layer in layers) + 8 == len(data), 3)

        kind = data[kind_at : kind_at + length]
        check_kind(kind)
        require(not any(data[kind_at + length : at]), 7)
        require(kind_id == (H(kind, 0) if kind else 0), 7)

        result = cls(fpp, kind.decode(), [], count, flags)
        for weight, bits_set, capacity, nblocks, per_key, new_hash, screened in layers:
            require(1 <= per_key <= 16 and 1 <= capacity < 256 * nblocks, 8)
            words = list(struct.unpack_from(f"<{8 * nblocks}I", data, at))
            require(new_hash <= bool(re.search(rb"(^|[(,])jsonb\[encoding=", kind)), 8)
            layer = Layer(capacity, per_key, words, screened, new_hash)
            require((weight, bits_set) == (layer.weight, layer.bits_set), 8)
            require(bits_set <= (8 * per_key * count if kind else 0), 8)
            result.layers.append(layer)
            at += 32 * nblocks
        require(version == result.version, 1)
        return result

    @property
    def version(self):
        needs_2 = self.flags & 2 or len(self.layers) > 32 or any(x.new_hash for x in self.layers)
        return 2 if needs_2 else 1

    def to_bytes(self):
        kind = self.kind.encode()
        data = HEADER.pack(b"blm", self.version, self.flags, len(self.layers), len(kind),
                           self.fpp, self.count, H(kind, 0) if kind else 0)
        for layer in self.layers:
            data += LAYER.pack(layer.weight, layer.bits_set, layer.capacity, layer.nblocks,
                               layer.blocks_per_key, layer.new_hash, layer.screened)
        data += kind.ljust((len(kind) | 7) + 1, b"\0")
        for layer in self.layers:
            data += struct.pack(f"<{len(layer.words)}I", *layer.words)
        return data + struct.pack("<Q", H(data, 0))

    def __contains__(self, key):
        if key is None:
            return self.flags & 1 == 1
        return any(layer.holds(hash_key(self.kind, key)) for layer in self.layers if self.kind)

    @property
    def rate(self):
        return 1 - math.prod(1 - layer.rate for layer in self.layers)

    @property
    def cardinality(self):
        return min(round(self.flags % 2 + sum(layer.keys for layer in self.layers)), self.count)

    @property
    def has_bits(self):
        return any(layer.weight for layer in self.layers)

    def allowance(self, before):
        return (2 * self.fpp - sum(layer.rate for layer in before)) / 2

    def add(self, kind, key):
        self.count += 1
        if key is None:
            self.flags |= 1
            return
        self.kind = self.kind or kind
        while key not in self:
            if self.layers:
                last = self.layers[-1].with_key(hash_key(self.kind, key))
                root = self.allowance(self.layers[:-1]) ** (1 / last.blocks_per_key)
                if last.weight <= root * last.nblocks * 2**40:
                    self.layers[-1] = last
                    return
            capacity = max(2 * sum(layer.capacity for layer in self.layers), 500)
            layer = Layer.sized(capacity, self.allowance(self.layers))
            layer.screened = int(self.rate * 65536)
            self.layers.append(layer)

    def overlaid(self, guest):
        """The layers with the guest's ORed into them, or None if one has no place."""
        layers, free = list(self.layers), list(range(len(self.layers)))
        for new in guest.layers:
            shape = new.nblocks, new.blocks_per_key
            places = [i for i in free if (layers[i].nblocks, layers[i].blocks_per_key) == shape]
            if not places:
                return None
            i = min(places, key=lambda i: layers[i].weight)
            free.remove(i)
            layers[i] = Layer(max(layers[i].capacity, new.capacity), new.blocks_per_key,
                              [a | b for a, b in zip(layers[i].words, new.words)],
                              max(layers[i].screened, new.screened))
        return layers

    def __or__(self, other):
        def merit(f):
            return f.has_bits, len(f.layers) if f.has_bits else f.count > 0

        host, guest = (other, self) if merit(other) > merit(self) else (self, other)
        result = Filter(host.fpp, host.kind or guest.kind, list(host.layers),
                        host.count + guest.count, host.flags | guest.flags)
        if not guest.has_bits:
            return result

        layers = host.overlaid(guest)
        if layers:
            merged = sum(layer.rate for layer in layers)
            apart = sum(layer.rate for layer in host.layers + guest.layers)
            lower, higher = sorted([host.fpp, guest.fpp])
            worst = max(x.rate for x, old in zip(layers, host.layers) if x is not old)
            if merged <= 2 * higher and (
                    merged <= apart or (len(guest.layers) == 1 and merged <= 2 * lower)
                    or (lower + higher > 0.25 + 1e-12 and worst <= lower)):
                result.layers, result.fpp = layers, higher
                return result

        result.fpp = host.fpp + guest.fpp
        result.layers = sorted(host.layers + guest.layers, key=lambda x: (x.nblocks, x.weight))
        return result
