"""The learner's constants, each with its reason."""

# Description lengths, in bits
MARGIN = 2.5  # a guard this much longer than another is a sixth as likely, and no longer its rival
EXCEPTION = 2.0  # for a text that breaks a rule, besides the bits to point at it
FUNCTION_BITS = 8.0  # to name a slot's function and its argument, of a few hundred that are proposed

# Shares of the texts
RARE = 1 / 4000  # what is rarer is more often a slip than a wording
SLIPS = 0.03  # of a shop's texts may be stale or mistyped. More that disagree are a rule of their own.
SELDOM = 0.25  # of the usual rate. A writer's paraphrases are closer to each other than that.
IMPLIED = 0.4  # of the rows with a field are called by one noun, as `caps` gives `footballer`. Others use synonyms.
REQUIRED = 0.6  # say a cell that must be said. Writers who are given a fact still drop it in up to a third.
MOSTLY = 0.8  # do what a style does as a rule
ALWAYS = 0.9  # have what a style never does without, since many hands misstate about one fact in ten

# Evidence
FEWEST_FOR_A_SLIP = 10  # texts, before one of them can be outvoted
MANY_VALUES = 8  # that all take one wording, before it is trusted with others
DOUBTFUL = 0.3  # what a text counts against a cell, if it has words that nothing explains and that may say it
ODDS = 4  # in nats, for each function word of a language. The letters of a word or two give as much.
FIELDS_TO_A_ROW = 10  # times as many fields in all as a row has, in tables such as infoboxes that share no schema

# Where a style ends, and free prose begins
LONGEST_CODE = 3  # words that stand for one value, as `north northwest` does for NNW
MOST_TEMPLATES = 3  # paraphrases that may each have choices of their own
MOST_ODD = 6  # runs of three words that no other line has, which is two words out of place
MOST_PARTS = 12  # in a cell. In a longer one, a position means nothing.
DEEPEST = 4  # parts from either end of a cell, which is as far as anyone counts

# Bounds on the work
MOST_TEXTS = 150  # that are searched for a new pattern. One that fewer than two of them show is too rare to matter.
MOST_COMPARED = 16  # columns, the fullest first, since their pairs grow with the square
MOST_PARAPHRASES = 12  # of one meaning. More add slips, and slow the search.
FOLDS = 5  # of a forecast, so that each phrasebook is learned from four fifths of the texts
FORECAST = 100  # texts that are left out at most. More would tell little, and each fold takes as long as learning.
