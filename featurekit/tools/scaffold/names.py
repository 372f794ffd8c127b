"""What a column's name says of it."""

import re

# Each is matched against a name's words, in lower case and joined by single spaces.
ID = r"(.* )?(id|qid|uid|uuid|guid|idx)\d?|key|index|row|no|unnamed 0|идентификатор|номер"
INDEX = r"index|unnamed \d+"
TEXT = (
    r"(.* )?(text|title|body|comment|review|question|sentence|description|message|content|tweet"
    r"|summary|headline|текст|вопрос|отзыв)( ?\d)?"
)
DATE = r"(.* )?(date|time|timestamp|created|created at)"
SURELY_TARGET = r"target|labels?|y|class|метка|класс"
TARGET = (
    r"(.* )?(target|label)s?( .*)?|(.* )?(sentiment|category|class|intent|outcome|polarity|topic"
    r"|emotion|spam|rating|stars|score|grade)|answer|tags|категория|ответ|оценка"
)
COUNT = (
    r"(.* )?(count|counts|votes|likes|retweets|views|length|confidence|error|weight)"
    r"|(n|num|number|count|total) .*"
)


def is_called(name: str, pattern: str) -> bool:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(re.fullmatch(pattern, " ".join(words)))
