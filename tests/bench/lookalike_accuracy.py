"""Print how well fingerprints tell lookalikes from hard negatives, on model-labelled pairs.

Work on the rules with `--set tuning --errors`. Tuning to the held-out set spoils it.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from forgetwatch.rules.fingerprint import anchors, features, fingerprint, matcher

DATA = Path(__file__).parents[1] / "data" / "lookalikes"
KEYS = [bytes([n]) * 32 for n in range(5)]


def load(name: str) -> list[dict]:
    lines = (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def flagged(key: bytes, text: str, topic: str | None, candidate: str) -> bool:
    """The daemon's whole path. A text that gets no fingerprint counts as not flagged."""
    stored = fingerprint(key, text, topic)
    found = features(key, candidate)
    return stored is not None and not found.isdisjoint(anchors(stored)) and matcher(stored)(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=["held_out", "tuning"], default="held_out")
    parser.add_argument("--errors", action="store_true", help="print each pair judged wrongly")
    args = parser.parse_args()

    pairs = load(args.set)
    groups: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for pair in pairs:
        wanted = pair["label"] == "lookalike"
        results = {flagged(key, pair["text"], pair["topic"], pair["candidate"]) for key in KEYS}
        # A pair is right only if it is right under every key.
        right = results == {wanted}
        for group in ("all", f"in {pair['language']}", f"kind {pair['kind']}"):
            groups[pair["label"], group].append(right == wanted)
        if args.errors and not right:
            print(f"{pair['kind']}: {pair['text'][:100]}\n    {pair['candidate'][:100]}")

    print(f"{args.set}: {len(pairs)} pairs, each under {len(KEYS)} keys")
    for label, heading in (("lookalike", "Caught"), ("different", "False alarms")):
        print(heading)
        for (of_label, group), flags in sorted(groups.items()):
            if of_label == label:
                share = sum(flags) / len(flags)
                print(f"  {group:24}{sum(flags):4} of {len(flags):3}  {share:6.1%}")
    sizes = sorted(len(fingerprint(KEYS[0], p["text"], p["topic"]) or b"") for p in pairs)
    print(f"Fingerprint bytes: median {sizes[len(sizes) // 2]}, largest {sizes[-1]}")


if __name__ == "__main__":
    main()
