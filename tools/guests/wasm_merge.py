"""Links a position-independent side module into an ordinary main module, ahead of time.

The side module's data goes after the main module's initial memory, and its table after the main
table. So the main module's allocator must take its heap from `memory.grow` alone.

As with shared libraries, a function that both modules export is the main module's for every caller.
The main module reaches the side module's own functions by importing them from `SIDE`.
"""

from tools.guests import wasm_code, wasm_module
from tools.guests.wasm_binary import PAGE_SIZE, WasmError
from tools.guests.wasm_module import Address, Export, Function, Import, Kind, Module

SIDE = "side"

_STACK_POINTER = 0
_LINKER_GLOBALS = ("__stack_pointer", "__memory_base", "__table_base")


def needed_symbols(side: Module) -> list[str]:
    """Returns the names that the main module must export."""
    symbols = side.imported(Kind.FUNCTION) + side.imported(Kind.GLOBAL)
    return sorted({entry.name for entry in symbols} - side.exports.keys() - set(_LINKER_GLOBALS))


def expose(side: Module, name: str) -> None:
    """Exports a private function, so that the main module can replace or call it."""
    found = [index for index, other in side.function_names.items() if other == name]
    if len(found) != 1:
        raise WasmError(f"the side module has {len(found)} functions named {name}")
    side.exports[name] = Export(Kind.FUNCTION, found[0])


def merge(main: Module, side: Module) -> bytes:
    return wasm_module.serialise(_Merger(main, side).merged())


class _Merger:
    def __init__(self, main: Module, side: Module) -> None:
        if side.side_memory_size is None:
            raise WasmError("the side module has no dylink.0 section")
        if [index for index, entry in enumerate(main.globals) if entry.mutable] != [_STACK_POINTER]:
            raise WasmError("the main module's only mutable global must be its stack pointer")
        if missing := [name for name in needed_symbols(side) if name not in main.exports]:
            raise WasmError(f"the main module does not export {', '.join(missing)}")
        self._main, self._side = main, side
        self._memory_base = main.memory_pages * PAGE_SIZE
        self._table_base = max(main.table_size, 1)  # Slot 0 is the null pointer.
        self._side_pages = -(-side.side_memory_size // PAGE_SIZE)

        self._types = list(dict.fromkeys(main.types + side.types))
        self._main_types = [self._types.index(signature) for signature in main.types]
        self._side_types = [self._types.index(signature) for signature in side.types]

        # The merged functions: the host's, the main module's, then the side module's.
        self._imports = [
            entry._replace(type=self._main_types[entry.type])
            for entry in main.imports
            if entry.module != SIDE
        ]
        self._signatures = [
            *(entry.type for entry in self._imports),
            *(self._main_types[function.type] for function in main.functions),
            *(self._side_types[function.type] for function in side.functions),
        ]
        self._main_functions = self._number_main_functions()
        self._side_functions = self._number_side_functions()

        self._table: dict[int, int] = {}
        self._side_constants: dict[int, int] = {}

    def merged(self) -> Module:
        self._lay_out_table()
        self._fold_side_globals()
        main, side = self._main, self._side
        if main.start is not None:
            raise WasmError("the main module has a start function")
        return Module(
            types=self._types,
            imports=self._imports,
            functions=self._main_code() + self._side_code(),
            table_size=max(self._table, default=0) + 1,
            memory_pages=main.memory_pages + self._side_pages,
            globals=main.globals,
            exports=self._public_exports(),
            start=None if side.start is None else self._side_functions[side.start],
            elements=self._elements(),
            data=main.data + [(Address(self._resolve(at)), content) for at, content in side.data],
        )

    def _number_main_functions(self) -> list[int]:
        numbers = []
        host_functions = iter(range(len(self._imports)))
        for entry in self._main.imported(Kind.FUNCTION):
            if entry.module == SIDE:
                number = self._own_side_function(entry.name)
                numbers.append(self._checked(entry.name, number, self._main_types[entry.type]))
            else:
                numbers.append(next(host_functions))
        first = len(self._imports)
        return numbers + list(range(first, first + len(self._main.functions)))

    def _number_side_functions(self) -> list[int]:
        numbers = [
            self._checked(entry.name, self._function(entry.name), self._side_types[entry.type])
            for entry in self._side.imported(Kind.FUNCTION)
        ]
        numbers += range(len(self._imports) + len(self._main.functions), len(self._signatures))
        for name, (kind, index) in self._side.exports.items():
            if kind == Kind.FUNCTION and name in self._main.exports:
                signature = self._signatures[numbers[index]]
                numbers[index] = self._checked(name, self._function(name), signature)
        return numbers

    def _function(self, name: str) -> int:
        if name in self._main.exports:
            return self._main_functions[_exported(self._main, name, Kind.FUNCTION)]
        return self._own_side_function(name)

    def _own_side_function(self, name: str) -> int:
        index = _exported(self._side, name, Kind.FUNCTION) - len(self._side.imported(Kind.FUNCTION))
        if index < 0:
            raise WasmError(f"the side module exports {name} without defining it")
        return len(self._imports) + len(self._main.functions) + index

    def _checked(self, name: str, function: int, expected_type: int) -> int:
        if self._signatures[function] != expected_type:
            raise WasmError(f"the modules disagree about the signature of {name}")
        return function

    def _lay_out_table(self) -> None:
        for address, functions in self._main.elements:
            for slot, function in enumerate(functions, address.offset):
                self._table[slot] = self._main_functions[function]
        for address, functions in self._side.elements:
            for slot, function in enumerate(functions, self._table_base + address.offset):
                self._table[slot] = self._side_functions[function]

    def _elements(self) -> list[tuple[Address, list[int]]]:
        if sorted(self._table) != list(range(1, len(self._table) + 1)):
            raise WasmError("the tables have gaps")
        return [(Address(1), [function for _, function in sorted(self._table.items())])]

    def _pointer_to(self, function: int) -> int:
        """C compares function pointers, so a function that has a slot keeps it."""
        for slot, held in self._table.items():
            if held == function:
                return slot
        slot = max(self._table, default=0) + 1
        self._table[slot] = function
        return slot

    def _fold_side_globals(self) -> None:
        imported = self._side.imported(Kind.GLOBAL)
        for index, entry in enumerate(imported):
            if entry.name != "__stack_pointer":
                self._side_constants[index] = self._imported_constant(entry)
        for index, defined in enumerate(self._side.globals, len(imported)):
            self._side_constants[index] = self._resolve(defined.value)

    def _imported_constant(self, entry: Import) -> int:
        match entry.module, entry.name:
            case "env", "__memory_base":
                return self._memory_base
            case "env", "__table_base":
                return self._table_base
            case "GOT.func", name:
                return self._pointer_to(self._function(name))
            case "GOT.mem", name if name in self._side.exports:
                index = _exported(self._side, name, Kind.GLOBAL)
                defined = self._side.globals[index - len(self._side.imported(Kind.GLOBAL))]
                return self._memory_base + defined.value.offset
            case "GOT.mem", name:
                return self._main.globals[_exported(self._main, name, Kind.GLOBAL)].value.offset
        raise WasmError(f"the side module imports an unknown global, {entry.module}.{entry.name}")

    def _resolve(self, address: Address) -> int:
        return address.offset + (0 if address.base is None else self._side_constants[address.base])

    def _main_code(self) -> list[Function]:
        variables = {index: index for index in range(len(self._main.globals))}
        renumbering = wasm_code.Renumbering(self._main_functions, self._main_types, variables, {})
        return _rewritten(self._main, renumbering)

    def _side_code(self) -> list[Function]:
        variables = {
            index: _STACK_POINTER
            for index, entry in enumerate(self._side.imported(Kind.GLOBAL))
            if entry.name == "__stack_pointer"
        }
        renumbering = wasm_code.Renumbering(
            self._side_functions, self._side_types, variables, self._side_constants
        )
        return _rewritten(self._side, renumbering)

    def _public_exports(self) -> dict[str, Export]:
        """Drops what was exported only for the side module: each export costs every instance."""
        internal = {*needed_symbols(self._side), *self._side.exports} - {"_initialize"}
        return {
            name: Export(kind, self._main_functions[index] if kind == Kind.FUNCTION else index)
            for name, (kind, index) in self._main.exports.items()
            if name not in internal
        }


def _exported(module: Module, name: str, kind: Kind) -> int:
    export = module.exports.get(name)
    if export is None or export.kind != kind:
        raise WasmError(f"no {kind.name.lower()} named {name} is exported")
    return export.target


def _rewritten(module: Module, renumbering: wasm_code.Renumbering) -> list[Function]:
    return [
        Function(renumbering.types[function.type], wasm_code.rewrite(function.body, renumbering))
        for function in module.functions
    ]
