import pytest

from t2t.phrasebook.language import Language

ARTICLES = {
    True: "8 11 18,000 hour oak umbrella ultra unlined up ULTRA LED SUV HDMI MMORPG NVIDIA SSD ssd XL M8 MP3 x-ray",
    False: "1 110 one euro utility unisex USB USB3 usb UHD UV U-lock hat sky NASA FLAC STEEL NYLON SIM RAM DVD",
    None: "SAS HUD SE",
}


@pytest.mark.parametrize("expected", ARTICLES)
def test_an_english_article_goes_by_the_first_sound(expected):
    words = ARTICLES[expected].split()
    assert {word: Language("en").begins_with_vowel(word) for word in words} == dict.fromkeys(words, expected)
