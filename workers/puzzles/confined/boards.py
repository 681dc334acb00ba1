"""Rules for the tasks that are played on a board."""

from __future__ import annotations

import re

from workers.puzzles.confined.entries import BrokenEntry, Entry, Scorer
from workers.puzzles.confined.values import rows

_Point = tuple[int, int]

_GRID = re.compile(r"[1-9\s<>∧∨^v|,\[\]+-]+")
_MOST_FOR_AN_UNSOLVED_GRID = 0.9
_SIDE, _EXIT = 6, 17
_SLIDES = re.compile(r"[A-Z][-+][1-9](?:[\s,]+[A-Z][-+][1-9])*")


def latin_square(entry: Entry) -> Scorer:
    """A full grid that keeps its clues earns the share of the blanks that are right, beyond what guessing gets."""
    puzzle, solution = entry.read("puzzle", "solution")
    clues, wanted = ([int(cell) for row in grid for cell in row] for grid in (puzzle, solution))
    side = len(solution)

    def score(answer: str) -> float:
        grid = [digits for line in answer.splitlines() if (digits := re.findall(r"[1-9]", line))]
        if not _GRID.fullmatch(answer) or [len(row) for row in grid] != [side] * side:
            return 0
        cells = list(zip((int(cell) for row in grid for cell in row), wanted, clues, strict=True))
        if all(cell == right for cell, right, _ in cells):
            return 1
        if any(clue not in (0, cell) for cell, _, clue in cells):
            return 0
        share = sum(cell == right for cell, right, clue in cells if not clue) / clues.count(0)
        return _MOST_FOR_AN_UNSOLVED_GRID * max(0, (share * side - 1) / (side - 1))

    return score


def queens(entry: Entry) -> Scorer:
    solutions = list(map(rows, entry.read("valid_answers")[0]))
    return lambda answer: rows(answer) in solutions


def survo(entry: Entry) -> Scorer:
    """Any way of placing the numbers that gives the sums. Many entries have several."""
    puzzle, numbers = entry.read("puzzle", "candidate_numbers")

    def score(answer: str) -> float:
        grid = [list(map(int, row)) for row in rows(answer)]
        cells = [pair for both in zip(grid, puzzle, strict=True) for pair in zip(*both, strict=True)]
        return (
            all(clue in (0, cell) for cell, clue in cells)
            and sorted(cell for cell, clue in cells if not clue) == sorted(numbers)
            and all(sum(line[:-1]) == line[-1] for line in (*grid, *zip(*grid, strict=True)))
        )

    return score


def best_capture(entry: Entry) -> Scorer:
    """Any move that captures the most stones. Where none captures any, the gold is the move that the entry means."""
    board = entry.metadata().get("board", [])
    stones = {(row, column): stone for row, line in enumerate(board) for column, stone in enumerate(line)}
    captures = {
        f"{chr(ord('A') + column)}{len(board) - row}": len(_captured(stones | {(row, column): "X"}, (row, column)))
        for (row, column), stone in stones.items()
        if stone == "."
    }
    most = max(captures.values(), default=0)
    best = [move for move, count in captures.items() if count == most] if most else [entry.gold]
    return lambda answer: answer.upper() in best


def rush_hour(entry: Entry) -> Scorer:
    """Every move must be legal. The library skips those that are not, so a long list of blind moves often wins."""
    (start,) = entry.read("board_config")
    if len(start) != _SIDE**2 or start.count("A") < 2:
        raise BrokenEntry("has a `metadata.board_config` that is not a board")

    def score(answer: str) -> float:
        if not _SLIDES.fullmatch(answer):
            return 0
        board, moves = list(start), re.findall(r"([A-Z])(..)", answer)
        for number, (car, steps) in enumerate(moves, 1):
            for _ in range(abs(int(steps))):
                if not _slide(board, car, forward=int(steps) > 0):
                    # The last move may drive the red car out.
                    return number == len(moves) and car == board[_EXIT] == "A" and int(steps) > 0
        return bool(board[_EXIT] == "A")

    return score


def _slide(board: list[str], car: str, *, forward: bool) -> bool:
    cells = [place for place, label in enumerate(board) if label == car]
    stride = cells[1] - cells[0]
    entered, left = (cells[-1] + stride, cells[0]) if forward else (cells[0] - stride, cells[-1])
    is_on_board = 0 <= entered < len(board) and (stride == _SIDE or entered // _SIDE == left // _SIDE)
    if not is_on_board or board[entered] != "o":
        return False
    board[entered], board[left] = car, "o"
    return True


def _captured(stones: dict[_Point, str], move: _Point) -> set[_Point]:
    captured: set[_Point] = set()
    for start in _beside(move):
        group = [start] if stones.get(start) == "O" else []
        for point in group:
            group += [other for other in _beside(point) if stones.get(other) == "O" and other not in group]
        if not any(stones.get(other) == "." for point in group for other in _beside(point)):
            captured.update(group)
    return captured


def _beside(point: _Point) -> list[_Point]:
    row, column = point
    return [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
