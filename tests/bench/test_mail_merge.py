from bench.peers.mail_merge import MailMerge

DESCRIBED = [
    ({"name": "Aromi", "food": "Thai", "cosy": "yes"}, "Aromi is a snug place for Thai food."),
    ({"name": "Mill", "food": "Thai", "cosy": "no"}, "The draughty Mill serves thai food, by Millbank."),
    ({"name": "Wren", "food": "Greek"}, "Wren serves Greek food."),
]


def test_it_takes_the_row_whose_unquoted_values_agree_and_replaces_the_quoted_ones():
    merge = MailMerge(DESCRIBED)
    assert merge({"name": "Fox", "food": "Mill", "cosy": "no"}) == "The draughty Fox serves Mill food, by Millbank."
    assert merge({"name": "Fox", "food": "Thai"}) == "Fox serves Thai food."
