"""Skips one instruction in each of many runs on a forged signature. See docs/native.md."""

import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

import unicorn

from .emulator import FLASH, OK, RETURN, Core

NOPS = {2: bytes.fromhex("00bf"), 4: bytes.fromhex("aff30080")}
# A run has hung once it takes this many times the instructions of a whole valid verification.
PATIENCE = 2
BATCH = 4000  # snapshots held at once, at 20 KiB each


@dataclass(frozen=True, order=True)
class Skip:
    """One execution of one instruction."""

    step: int  # counts the blocks that ran before its own
    address: int


class Trace:
    """The blocks that a program runs through when nothing goes wrong."""

    def __init__(self, program, case, first_part=0, after=None):
        self.program, self.blocks = program, []
        self._core = Core(program)
        self._core.load(case, first_part)
        self._core.engine.hook_add(unicorn.UC_HOOK_BLOCK, lambda *given: self._on(given[1:3]))
        self._entry = self._core.entry(after)
        self._on = self.blocks.append
        assert self._core.run(self._entry)
        self.status, self.end = self._core.status(), self._core.save(RETURN)
        # How many instructions have run by the end of each step.
        self.counts = list(accumulate(len(program.instructions_in(b)) for b in self.blocks))

    def executions(self):
        """The steps in which each instruction runs, in order."""
        by_block, by_address = defaultdict(list), defaultdict(list)
        for step, block in enumerate(self.blocks):
            by_block[block].append(step)
        for block, steps in by_block.items():
            for address in self.program.instructions_in(block):
                by_address[address] += steps
        return {address: sorted(steps) for address, steps in sorted(by_address.items())}

    def snapshots(self, steps):
        """For each of `steps`, a state just ahead of it, all taken in one run."""
        starts = {}
        for step in steps:
            inside_it = step > 0 and self.program.ends_inside_it(self.blocks[step - 1])
            starts[step] = step - inside_it  # a snapshot holds no IT state
        wanted, states, clock = set(starts.values()), {}, iter(range(len(self.blocks)))

        def on_block(block):
            if (step := next(clock)) in wanted:
                states[step] = self._core.save(block[0])

        self._on = on_block
        assert self._core.run(self._entry)
        return {step: states[start] for step, start in starts.items()}


class Injector:
    """Resumes a snapshot with one instruction as a NOP, the next time it runs and only then."""

    def __init__(self, program, case, first_part, limit):
        self._program, self._limit = program, limit
        # Hooks in Python are slow, so one core takes the faulty step and another does the rest.
        self._stepper, self._runner = Core(program), Core(program)
        self._stepper.engine.hook_add(unicorn.UC_HOOK_BLOCK, self._on_block)
        for core in (self._stepper, self._runner):
            core.load(case, first_part)

    def outcome(self, state, address, replacement=None):
        """One of "accepted", "rejected", "crashed" and "hung". `status` is what was stored."""
        core = self._stepper
        try:
            returned = self._step(state, address, replacement or NOPS[self._program.width(address)])
            if self._stepped is not None:
                core = self._runner
                returned = core.run(self._stepped, count=self._limit)
            outcome = "rejected" if returned else "hung"
        except unicorn.UcError:
            outcome = "crashed"
        self.status = core.status()
        return "accepted" if self.status == OK else outcome

    def _step(self, state, address, replacement):
        self._target, self._reached, self._may_stop, self._stepped = address, False, False, None
        self._patch(address, replacement)
        try:
            return self._stepper.run(state)
        finally:
            self._patch(address, self._program.image[address - FLASH :][: len(replacement)])
            assert self._reached, f"the snapshot does not lead to {address:#x}"

    def _patch(self, address, code):
        self._stepper.engine.mem_write(address, code)
        self._stepper.engine.ctl_remove_cache(address, address + len(code))

    def _on_block(self, engine, address, size, _):
        if self._may_stop:
            self._stepped = self._stepped or self._stepper.save(address)
            engine.emu_stop()
        else:
            self._reached |= address <= self._target < address + size
            self._may_stop = self._reached and not self._program.ends_inside_it((address, size))


class Campaign:
    """The forgery is checked in the memory that its valid twin left, which favours the attacker."""

    def __init__(self, program, forgery):
        self.program = program
        twin = Trace(program, forgery.twin)
        assert twin.status == OK
        case, first_part = forgery.forged, forgery.first_part
        self.trace = Trace(program, case, first_part, after=twin.end)
        self.injector = Injector(program, case, first_part, PATIENCE * twin.counts[-1])

    def is_deciding(self, address):
        symbols = self.program.address
        return not symbols["arithmetic_start"] <= address < symbols["arithmetic_end"]

    def plan(self, repeats, sample, seed):
        """Each deciding instruction at up to `repeats` executions, and `sample` other skips.

        Those executions are its first, its last, and seeded ones between. Half of the sample is
        spread over time. The other half is spread over the arithmetic's addresses, or Keccak would
        get nearly all of it.
        """
        rng, executions, skips = random.Random(seed), self.trace.executions(), set()
        for address in filter(self.is_deciding, executions):
            steps = executions[address]
            between = rng.sample(steps[1:-1], min(repeats - 2, len(steps[1:-1])))
            skips |= {Skip(step, address) for step in (steps[0], *between, steps[-1])}

        arithmetic = [address for address in executions if not self.is_deciding(address)]
        steps = range(len(self.trace.blocks))
        for step in rng.choices(steps, cum_weights=self.trace.counts, k=sample // 2):
            skips.add(Skip(step, rng.choice(self.program.instructions_in(self.trace.blocks[step]))))
        for address in rng.sample(arithmetic, min(sample // 2, len(arithmetic))):
            skips.add(Skip(rng.choice(executions[address]), address))
        return skips

    def outcomes(self, skips):
        """Yields each skip and its outcome, latest first: those have least left to run."""
        ordered = sorted(skips, reverse=True)
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            states = self.trace.snapshots({skip.step for skip in batch})
            for skip in batch:
                yield skip, self.injector.outcome(states[skip.step], skip.address)
