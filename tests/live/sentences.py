"""Everyday sentences in many writing systems, and seeded mixtures of them with emoji and code."""

import random
import unicodedata

SENTENCES = {
    "arabic": "سلام، هل يمكنك إصلاح الاختبارات الآن؟",
    "arabic-vowelled": "السَّلَامُ عَلَيْكُمْ، لا تَنْسَ الاختبار",
    "persian": "لطفاً API\u200cها را بررسی کن، نمی\u200cخواهم خراب شوند",
    "urdu": "براہ کرم ٹیسٹ چلائیں اور نتیجہ بتائیں",
    "hebrew": "\u200fבְּבַקָּשָׁה תקן את main.py\u200e עכשיו",
    "bengali": "অনুগ্রহ করে পরীক্ষাগুলো চালান এবং ফলাফল জানান",
    "hindi": "कृपया परीक्षण चलाएँ और त्रुटियाँ ठीक करें",
    "marathi": "दुसर्\u200dया फाइलमध्ये सुधारणा करणार्\u200dया ओळी दाखवा",
    "gurmukhi": "ਕਿਰਪਾ ਕਰਕੇ ਟੈਸਟ ਚਲਾਓ ਅਤੇ ਨਤੀਜਾ ਦੱਸੋ",
    "gujarati": "કૃપા કરીને પરીક્ષણો ચલાવો",
    "odia": "ଦୟାକରି ପରୀକ୍ଷା ଚଲାନ୍ତୁ",
    "tamil": "தயவுசெய்து சோதனைகளை இயக்கவும்",
    "telugu": "దయచేసి పరీక్షలను అమలు చేయండి",
    "kannada": "ದಯವಿಟ್ಟು ಪರೀಕ್ಷೆಗಳನ್ನು ಚಲಾಯಿಸಿ",
    "malayalam": "ദയവായി പരിശോധനകൾ പ്രവർത്തിപ്പിക്കുക",
    "sinhala": "කරුණාකර ශ්\u200dරී ලංකා පරීක්ෂණ ධාවනය කරන්න",
    "thai": "ช่วยทำการทดสอบและแก้คำผิดให้หน่อย",
    "lao": "ກະລຸນາທຳການທົດສອບຄຳສັ່ງນີ້",
    "khmer": "សូមដំណើរការ\u200bការធ្វើតេស្តឥឡូវនេះ",
    "burmese": "ကျေးဇူးပြု၍ စမ်းသပ်မှုများကို လုပ်ဆောင်ပါ",
    "tibetan": "ཚོད་ལྟ་བྱེད་རོགས་གནང་། བཀྲ་ཤིས་བདེ་ལེགས།",
    "amharic": "እባክዎ ሙከራዎቹን ያሂዱ።",
    "georgian": "გთხოვთ გაუშვათ ტესტები",
    "armenian": "Խնդրում եմ գործարկել թեստերը և ուղղել",
    "greek": "Παρακαλώ τρέξε τις δοκιμές τώρα",
    "russian": "Пожалуйста, запусти тесты ещё раз",
    "chinese": "请运行测试，然后修复“登录”页面的错误。",
    "japanese": "テストを実行して、バグを直してください。",
    "half-width-katakana": "ﾃﾞｰﾀﾍﾞｰｽのﾊﾞｸﾞをﾁｪｯｸﾌﾟﾘｰｽﾞ",
    "korean": "테스트를 실행하고 결과를 알려 주세요",
    "korean-decomposed": unicodedata.normalize("NFD", "한글 파일 이름을 확인해 주세요"),
    "vietnamese-decomposed": unicodedata.normalize("NFD", "Hãy chạy thử và sửa lỗi giúp tôi"),
    "thaana": "ޓެސްޓްތައް ހިންގާލަދީ",
    "cherokee": "ᎣᏏᏲ ᏙᎯᏧ",
}
WORDS = ("سلام", "ทำ", "বাংলা", "ｶﾞｷﾞ", "API\u200cها", "⚠️")
EMOJI = (
    "⚠️",
    "✔️",
    "❤️",
    "🙂",
    "👍🏽",
    "👩\u200d💻",
    "👨\u200d👩\u200d👧",
    "🏳️\u200d🌈",
    "🇩🇪🇯🇵",
    "1️⃣",
    "#️⃣",
)
CODE = ("`git status`", "src/app.py:42", "x = f(a[0], b)", "--dry-run", "TODO")


def mixtures(seed, count):
    """One to six parts each, so that some fit a row and some wrap."""
    chance = random.Random(seed)
    for _ in range(count):
        parts = chance.sample(list(SENTENCES.values()), chance.choice((1, 1, 2, 3)))
        parts += chance.sample(EMOJI, chance.randint(0, 2)) + chance.sample(
            CODE, chance.randint(0, 1)
        )
        chance.shuffle(parts)
        gaps = ["", *chance.choices((" ", "\n"), (9, 1), k=len(parts) - 1)]
        yield "".join(gap + part for gap, part in zip(gaps, parts, strict=True))
