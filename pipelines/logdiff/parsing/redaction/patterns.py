"""Regular expressions for secrets, recognized by their own syntax or by the key before them."""

import re
from functools import cache
from importlib import import_module

from logdiff.parsing.redaction.account_numbers import CARD_DIGITS
from logdiff.parsing.templates.keywords import STATUS_WORDS

# Private-use characters stand for the placeholders while the rules run, so no rule matches one.
SECRET, CARD, EMAIL, IBAN, EXEMPT = "\ue000", "\ue001", "\ue002", "\ue003", "\ue004"
PLACEHOLDERS = {SECRET: "<secret>", CARD: "<card>", EMAIL: "<email>", IBAN: "<iban>", EXEMPT: ""}

# The detectors of detect-secrets whose patterns match a token by itself, without its key.
_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "jwt": "JwtTokenDetector",
    "mailchimp": "MailchimpDetector",
    "npm": "NpmDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
_OTHER_TOKENS = (
    r"\b(?:[rs]k_(?:live|test)_|whsec_|sk-|github_pat_|glpat-|AIza|ya29\.|hf_|xapp-|xox[a-z]-"
    r"|shpat_|dop_v1_|pypi-|hvs\.)[0-9A-Za-z_-]{20,}",
    r"\$(?:2[aby]|argon2id?|scrypt)\$[0-9A-Za-z$./+=,]{20,}",
    r"(?s:-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|$))",
)

_WORD_START = r"(?:^|[^A-Za-z])"
_SECRET_KEY = (
    r"(?:(?i-u:pass(?:word|wd|phrase|code)(?:[_-]?(?:hash|confirm(?:ation)?|[12]))?|secret|token"
    r"|(?:api|access|secret|private|signing|encryption|account|licen[sc]e|subscription|master)"
    r"[ _.-]?key(?:_base)?|credentials?|jsessionid|phpsessid|amz-signature)"
    rf"|{_WORD_START}(?i-u:pwd|pw|psk|otp|jwt|sig|db_?pass))"
)
_CARD_CODE_KEY = (
    rf"(?:{_WORD_START}(?i-u:c[av]v2?|cvc2?|cvn|csc|pin(?:[ _-]?code)?)|Cv[vc]2?|Pin"
    r"|(?i-u:(?:security|verification)[ _-]?code))"
)
_PIN_BLOCK_KEY = r"(?i-u:pin[ _-]?(?:block|data)|encrypted[ _-]?pin)"
_CARD_KEY = rf"(?:{_WORD_START}(?i-u:pan)|(?i-u:card[ _-]?(?:number|num|no|nr)?))"
# The name of a column whose values are all secret.
SECRET_COLUMN = (
    rf"(?:{_SECRET_KEY}|{_CARD_CODE_KEY}|{_PIN_BLOCK_KEY}"
    r"|(?i:^pass|cookies?|header.*authorization|authorization.?header|track.?[12](?:.?data)?))$"
)
CARD_COLUMN = f"{_CARD_KEY}$"

_QUOTE = r"""\\*["']"""
_ASSIGNMENT = rf"(?:{_QUOTE})?\]?[ \t]*(?:=>|:=|[:=]|%3[AaDd])[ \t]*"
_LOOSE_ASSIGNMENT = r"""(?:[\s\\"':=#>\[(]|%20|%3[AaDd])+(?:is )?"""
_QUOTED = r"""(?:\\"[^"]*"?|"(?:[^"\\]|\\.)*"?|b?'(?:[^'\\]|\\.|'')*'?|\[[^\]]*\]|\{[^}]*\})"""
_VALUE_CHARACTER = rf"[^\s{SECRET}{EXEMPT}]"
# An unquoted value ends at white space or at the next key.
_VALUE_END = r"""[,;&]\\?"?[0-9A-Za-z_.-]+\\?"?[=:]|[,;)}\]"]*(?:\s|$)"""
_KEYED_VALUE = (
    rf"({_SECRET_KEY}{_ASSIGNMENT})(?:{_QUOTED}|{_VALUE_CHARACTER}+?({_VALUE_END}))",
    f"${{1}}{SECRET}${{2}}",
)
# The quoted key of a (key, value) pair, as in a list of ASGI headers or query parameters.
_PAIR_KEY = (
    rf"""{_QUOTE}(?:[^\s"',]*(?:{_SECRET_KEY}|{_PIN_BLOCK_KEY}|(?i-u:authorization|cookies?))"""
    rf"|(?:[\w.-]*[_.-])?(?i-u:pass|pwd|psk|otp|jwt|sig|c[av]v2?|cvc2?|csc|pin)){_QUOTE}"
)
_PAIR_VALUE = rf"(?:{_QUOTED}|[0-9]+)"
_EMAIL = r"[\w.+%-]+(?:@|%40)[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
_SQL_LITERAL = r"'(?:[^']|'')*'?"

# Each has a pattern that a text must contain, and the replacements to apply to such texts.
type RuleGroup = tuple[str, tuple[tuple[str, str], ...]]

_RULE_GROUPS: tuple[RuleGroup, ...] = (
    (
        rf"{_PAIR_KEY}\s*,",
        (
            (
                rf"([(\[]\s*b?{_PAIR_KEY}\s*,\s*){_PAIR_VALUE}(\s*(?:[)\]]|$))",
                f"${{1}}{SECRET}${{2}}",
            ),
            (
                rf"((?i-u:name|key){_ASSIGNMENT}b?{_PAIR_KEY}\s*,\s*(?:{_QUOTE})?"
                rf"(?i-u:value){_ASSIGNMENT}){_PAIR_VALUE}",
                f"${{1}}{SECRET}",
            ),
        ),
    ),
    (
        r"://[^\s/]*@|://[^\s/:]*:\S*@| -u \S+:",
        (
            (r"(://)(?:[^\s/:@]*:[^\s/]+|[^\s/@]+|[^\s/:@]+:[^\s0-9]\S*)@", f"${{1}}{SECRET}@"),
            (r"( -u )[^\s:]+:\S+", f"${{1}}{SECRET}"),
        ),
    ),
    (
        r"(?i-u:pass|auth)=",
        # In a sentence these are ordinary words, and `auth` may name a method.
        (
            (
                r"\b((?i-u:pass)=)[^\s&]+|\b((?i-u:auth)=)[^\s&]*[0-9][^\s&]*",
                f"${{1}}${{2}}{SECRET}",
            ),
        ),
    ),
    (
        r"(?i-u:authorization|bearer |basic |cookie)",
        (
            (
                rf"((?i-u:authorization){_ASSIGNMENT}\[?(?:{_QUOTE})?)"
                r"""(?:(?i-u:digest|oauth|aws4[a-z0-9-]*) [^\n]+"""
                r"""|(?i-u:basic|bearer|token|negotiate|ntlm|api-?key) [^\s"',]+|[^\s"',]*[0-9]"""
                r"""[^\s"',]*|[^\s"',]{20,})""",
                f"${{1}}{SECRET}",
            ),
            (
                r"(\b(?i-u:bearer) )(?:[\w.~+/=-]*[0-9][\w.~+/=-]*|[\w.~+/=-]{16,})"
                r"|(\bBasic )(?:[0-9A-Za-z+/]{6,}=+|[0-9A-Za-z+/]{16,})",
                f"${{1}}${{2}}{SECRET}",
            ),
            (
                rf"""((?i-u:cookies?){_ASSIGNMENT})"""
                rf"""(?:{_QUOTED}|[^\s=]+=[^\s;]*(?:; ?[^\s=;]+=[^\s;]*)*)""",
                f"${{1}}{SECRET}",
            ),
        ),
    ),
    (
        rf"{_SECRET_KEY}\b|IDENTIFIED BY",
        (
            # "token: expired" and "password=null" state an outcome.
            (
                rf"({_SECRET_KEY}{_ASSIGNMENT})((?i-u:{'|'.join(STATUS_WORDS)})[.,;)}}]?(?:\s|$))",
                f"${{1}}{EXEMPT}${{2}}",
            ),
            # A match consumes the next key, so every second value needs another pass.
            _KEYED_VALUE,
            _KEYED_VALUE,
            (rf"(<[\w:-]*{_SECRET_KEY}>|<(?i-u:pwd)>)[^<]+(</)", f"${{1}}{SECRET}${{2}}"),
            (rf"(--[\w-]*{_SECRET_KEY} )[^\s-]\S*", f"${{1}}{SECRET}"),
            (
                rf"((?:{_SECRET_KEY}|IDENTIFIED BY) (?:(?:is|was|(?:set|changed|reset) to):? )?)"
                rf"""(?:'[^']*'|"[^"]*"|[^\s(\[=]*[0-9](?:\S*[^\s,;.)\]])?)""",
                f"${{1}}{SECRET}",
            ),
        ),
    ),
    (
        r"(?i-u:c[av]v|cv[cn]|csc|pin|code)[^0-9]{0,16}[0-9]|(?i-u:pin[ _-]?(?:block|data))",
        (
            (rf"({_PIN_BLOCK_KEY}{_LOOSE_ASSIGNMENT})[0-9A-Za-z+/]{{16,}}=*", f"${{1}}{SECRET}"),
            (
                rf"({_PIN_BLOCK_KEY}{_LOOSE_ASSIGNMENT})(?:[0-9A-Fa-f]{{2}} ?){{8,}}",
                f"${{1}}{SECRET}",
            ),
            (rf"({_CARD_CODE_KEY}{_LOOSE_ASSIGNMENT})[0-9]{{3}}[0-9A-F]*", f"${{1}}{SECRET}"),
        ),
    ),
    (r"[\w.+-](?:@|%40)[\w-]+\.", ((_EMAIL, EMAIL),)),
    (
        r"(?i-u:iban)",
        (
            (
                rf"((?i-u:iban){_LOOSE_ASSIGNMENT})"
                r"[A-Za-z]{2}[0-9]{2}(?:[0-9A-Za-z]{11,30}|(?: [A-Za-z]{4})?(?: [0-9A-Z]{1,4}\b)+)",
                f"${{1}}{IBAN}",
            ),
        ),
    ),
)
# What follows the number on a track is as secret as the number, whatever its check digit. So is
# a number after a key for a card, or after the EMV tag of one.
CARD_RULES: RuleGroup = (
    CARD_DIGITS,
    (
        (
            r"%?B?[0-9]{12,19}\^[^^]{0,40}\^[^?\s]*\??"
            r"|;?[0-9]{12,19}=[0-9]{7,}[^?\s]*\??"
            r"|;?[2-689][0-9]{12,18}[=Dd][0-9]{2}(?:0[1-9]|1[0-2])[0-9]{3,}F?\??",
            PLACEHOLDERS[CARD],
        ),
        (rf"({_CARD_KEY}{_LOOSE_ASSIGNMENT}|5A0[89A]){CARD_DIGITS}", "${1}<card>"),
    ),
)
# A positional value has no key: in a statement that has a secret's column, and in the bound
# parameters that SQLAlchemy and PostgreSQL log, every string literal may be a secret.
SQL_RULES: RuleGroup = (
    rf"(?s:(?i-u:insert into ).*(?:{_SECRET_KEY}|{_CARD_CODE_KEY}).*(?i-u:values))"
    r"|\[(?:generated in|cached since|no key|raw sql)[^\]]*\] [(\[]|(?i-u:parameters): [$(\[]",
    ((_SQL_LITERAL, f"'{SECRET}'"),),
)

# Every text with a secret other than a card number contains this; it is cheaper than the guards.
CANDIDATE = (
    r"(?i-u:pass|pw|psk|otp|jwt|sig|secret|token|key|credential|sess|auth|bearer|basic"
    r"|cookie|c[av]v|cv[cn]|csc|pin|code|iban|identified|parameters: |\[(?:generated|cached|raw))"
    r"|@|%40| -u |eyJ|xox|\$[2as]|[A-Z]{2}[0-9]{2}[ -]?[A-Z0-9]{4}"
    r"|[0-9A-Za-z+/]{20}|(?:[A-Z]|sk-|_|glpat|hvs|ya29|xapp|pypi)[0-9A-Za-z_.-]{19}"
)


@cache
def get_rule_groups() -> tuple[RuleGroup, ...]:
    """Return the rules for secrets and e-mail addresses, in the order of application."""
    patterns = [
        f"(?i:{pattern.pattern})" if pattern.flags & re.IGNORECASE else pattern.pattern
        for module, detector in _DETECTORS.items()
        for pattern in getattr(import_module(f"detect_secrets.plugins.{module}"), detector).denylist
        # A pattern with a gap in it also matches the words between a key and its token.
        if ".{0," not in pattern.pattern
    ]
    tokens = "|".join([*_OTHER_TOKENS, *patterns])
    return ((tokens, ((f"(?:{tokens})[0-9A-Za-z_-]*", SECRET),)), *_RULE_GROUPS)
