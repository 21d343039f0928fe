"""The English words that event naming and outcome detection use."""

from logdiff.traces.event_names import EXCEPTION_TYPE, HTTP_METHOD, LEVEL

# Words that state an outcome. No template masks them, so opposites never merge.
STATUS_WORDS = """
    ok okay nok good bad yes no not non none null true false on off up down in out
    success successful successfully succeeded succeeds fail fails failed failing failure
    error errors fault warning fatal pass passed approved declined accepted rejected refused denied
    allowed granted blocked cancelled canceled aborted timeout expired valid invalid
    start started starting stop stopped stopping begin end ended finished done complete completed
    incomplete open opened opening close closed closing enabled disabled connected disconnected
    online offline locked unlocked added removed created deleted inserted found missing present
    absent available unavailable authorized unauthorized authorised unauthorised active inactive
    sent received paused resumed pending running skipped known unknown supported unsupported
    verified unverified correct incorrect wrong committed acquired released
""".split()  # noqa: SIM905

# A token that no template masks: a status word, level, method, exception type or kept code.
PROTECTED_TOKEN = (
    rf"""(?i-u:(?:^|["'_.-])(?:{"|".join(STATUS_WORDS)})(?:$|["'_.-]))"""
    rf"|^(?:(?i-u:{LEVEL})|{HTTP_METHOD})$|{EXCEPTION_TYPE}|[0-9]"
)

# The word after one of these names a state or an operation, of which a program may have dozens.
BEHAVIOUR_KEY = (
    r"(?:^|[_.])(?:status|state|result|reason|outcome|code|step|stage|phase|event|action|type|mode"
    r"|method|error|err|cvm|rc|command|cmd|screen|service|handler|task|op|operation|function|func"
    r"|table|queue|topic|kind|logger|msg|message)$"
    r"|(?:status|result|reason|outcome|action|method|eventtype|errorcode|errortype)$"
)

# The word after a USER_KEY is a name; the word after a NAME_PREFIX may be one.
USER_KEY = r"^(?:user|user_?name|user_?id|login|email)$"
NAME_PREFIX = (
    r"^(?:for|by|from|as|name|account|merchant|client|customer|cashier|operator|tenant|host|file)$"
)

# Identifiers of a program and inflected words, unlike names: read_card, onStart, confirmed.
STEP_WORD = r"[a-z]_[a-z]|[A-Z]_[A-Z]|[a-z][A-Z]|^\w{3,}(?:ed|ing|able|tion|ment)$"

# An event with one of these names, if it is nearly always a trace's last, is its outcome.
ENDING = (
    r"(?i)^(?:(?-i:DEBUG|INFO|WARNING|ERROR|FATAL) )?"
    r"(?:(?:final[ _]status|payment|transaction|tx)[ _:]+)?"
    r"(approved|declined|cancell?ed|error)$"
)
VERDICT = r"(?i)approved|declined"
