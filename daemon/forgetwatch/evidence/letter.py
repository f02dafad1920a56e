"""Drafts of the purge request and its reminder. They hold IDs and dates only."""

from datetime import tzinfo
from typing import Literal, NamedTuple

from forgetwatch.errors import Refused
from forgetwatch.rules.dates import day_of
from forgetwatch.views.erasures import ErasureView
from forgetwatch.words import ErasureState

Language = Literal["en", "zh-Hant"]


class _Wording(NamedTuple):
    request: str
    reminder: str
    account: str
    memories: str
    wiped: str
    reference: str


_WORDING: dict[Language, _Wording] = {
    "en": _Wording(
        request="""Subject: Request to purge my data

Hello,

Please permanently purge {what}

This request is dated {requested}, so the purge is due by {due}.{reference}

Please confirm in writing once it is done, with the date and a reference.

Thank you.
""",
        reminder="""Subject: Overdue: my purge request of {requested}

Hello,

On {requested} I asked you to permanently purge {what}

The purge was due by {due}, and I have had no confirmation.{reference}

Please confirm in writing that it is done, with the date and a reference, or say when it will be.

Thank you.
""",
        account="my account and all of its data.",
        memories="the memories with these IDs, and their receipts:\n\n{ids}",
        wiped="({:,} of those that I asked about cannot be listed, as I no longer keep the IDs.)",
        reference="\nReference: {}",
    ),
    "zh-Hant": _Wording(
        request="""主旨：請求永久清除我的資料

您好：

請永久清除{what}

本請求的日期為 {requested}，清除期限為 {due}。{reference}

完成後請以書面確認，並註明完成日期與案件編號。

謝謝。
""",
        reminder="""主旨：已逾期：{requested} 提出的資料清除請求

您好：

我已於 {requested} 請求永久清除{what}

清除期限為 {due}，但我至今尚未收到確認。{reference}

請以書面確認已完成清除，並註明完成日期與案件編號；若尚未完成，請告知預計完成的日期。

謝謝。
""",
        account="我的帳號及其所有資料。",
        memories="下列 ID 的記憶及其來源紀錄：\n\n{ids}",
        wiped="（我提出請求的記憶中，有 {:,} 筆的 ID 已不再保存，因此無法列出。）",
        reference="\n參考編號：{}",
    ),
}


def draft(erasure: ErasureView, language: Language, zone: tzinfo) -> str:
    if erasure.state in (ErasureState.CONFIRMED, ErasureState.WITHDRAWN):
        raise Refused(
            "erasure_closed", f"the erasure is {erasure.state}, so there is nothing to ask for"
        )
    wording = _WORDING[language]
    named = list(erasure.memory_ids or ())
    if wiped := erasure.memory_count - len(named):
        named.append(wording.wiped.format(wiped))
    ids = "\n".join(f"  {line}" for line in named)
    return (wording.reminder if erasure.state == ErasureState.OVERDUE else wording.request).format(
        what=wording.account if erasure.whole_account else wording.memories.format(ids=ids),
        requested=day_of(erasure.requested_at, zone),
        due=day_of(erasure.due_at, zone),
        reference=wording.reference.format(erasure.reference) if erasure.reference else "",
    )
