import pytest

from cslm.text.scripts import characters_of, is_beyond_han, is_unsegmented, is_unspaced
from cslm.text.sentences import Text

SEGMENTED = {
    "zh": ["我们 今天 想 去 北京", "请问 火车站 怎么 走"],
    "ja": ["私 は 学校 へ 行き ます", "今日 は とても 暑い です"],
    "th": ["พวกเขา ต้องการ หนังสือ", "วันนี้ อากาศ ดี มาก", "คุณ ซื้อ ขนมปัง"],
}


@pytest.mark.parametrize("language", SEGMENTED)
def test_a_text_is_unsegmented_only_without_its_spaces(language):
    spaced = SEGMENTED[language]
    joined = [line.replace(" ", "") for line in spaced]
    assert is_unspaced(joined) and is_unsegmented(Text.of(joined))
    assert not is_unspaced(spaced) and not is_unsegmented(Text.of(spaced))
    assert is_beyond_han(joined) == (language != "zh")


@pytest.mark.parametrize("lines", [[""], ["the sign over the door of the little shop said 欢迎光临本店"]])
def test_a_quotation_does_not_make_a_text_unsegmented(lines):
    assert not (is_unspaced(lines) or is_beyond_han(lines) or is_unsegmented(Text.of(lines)))


def test_other_scripts_stay_whole_and_marks_may_stay_with_their_letters():
    assert characters_of("我用iPhone\u3000吗") == ["我", "用", "iPhone", "吗"]
    assert characters_of("ข้าว") == list("ข้าว")
    assert characters_of("ข้าว", attach_marks=True) == ["ข้", "า", "ว"]
