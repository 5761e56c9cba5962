"""What a layout says, on its pages and on its canvas."""

from dataclasses import dataclass

from .variety import Variety


@dataclass(frozen=True)
class SiteWords:
    brand: str
    welcome: str
    username: str
    password: str
    sign_in: str
    sign_out: str
    refused: str
    consent_title: str
    accept: str
    reject: str
    lobby: str
    play: str
    back: str


@dataclass(frozen=True)
class GameWords:
    """An empty `spin` leaves the button with only its arrows."""

    loading: str
    tagline: str
    start: str
    ready: str
    spinning: str
    bonus: str
    win: str
    no_win: str
    broke: str
    spin: str
    max_bet: str
    balance: str
    bet: str
    last_win: str
    paytable: str


def make_site_words(vary: Variety) -> SiteWords:
    sign_in, sign_out = vary.one(
        ("Sign in", "Sign out"), ("Log in", "Log out"), ("Continue", "Logout"), ("Enter", "Leave")
    )
    return SiteWords(
        brand=vary.one("Lantern Bay", "Velvet Arcade", "Spinhaven", "Lucky Heron", "Club Meridian"),
        welcome=vary.one("Welcome back", "Members' entrance", "Good to see you", "Your account"),
        username=vary.one("Username", "Email or username", "Player ID or email", "Account"),
        password=vary.one("Password", "Your password", "Passphrase", "Passcode"),
        sign_in=sign_in,
        sign_out=sign_out,
        refused=vary.one("Wrong username or password.", "Those details do not match an account."),
        consent_title=vary.one(
            "We use cookies", "Your privacy", "Before you play", "Cookie notice"
        ),
        accept=vary.one("Accept all", "I agree", "Allow cookies", "Got it", "That's fine", "OK"),
        reject=vary.one("Reject optional", "Essential only", "No thanks", "Decline"),
        lobby=vary.one("Tonight's games", "Game library", "Popular now", "Choose your game"),
        play=vary.one("Play", "Play now", "Launch", "Open", "Try it"),
        back=vary.one("Back to the lobby", "All games", "Return to games"),
    )


def make_game_words(vary: Variety, prize: str) -> GameWords:
    return GameWords(
        loading=vary.one("LOADING", "PLEASE WAIT", "GETTING READY"),
        tagline=vary.one(
            "Land three to open the bonus", "Three of these start the feature", "Win up to 32x"
        ),
        start=vary.one("CONTINUE", "START", "LET'S GO", "ENTER GAME", "BEGIN"),
        ready=vary.one(
            "PRESS TO SPIN", "PLACE YOUR BET", "READY TO PLAY", "TRY YOUR LUCK", "TAP TO PLAY"
        ),
        spinning=vary.one("GOOD LUCK", "HERE WE GO", "FINGERS CROSSED", ""),
        bonus=vary.one("PICK A {}", "CHOOSE A {}", "SELECT ONE {}", "FIND THE LUCKY {}").format(
            prize.upper()
        ),
        win=vary.one("YOU WON", "WINNER! PAID", "NICE HIT!", "YOU COLLECT"),
        no_win=vary.one("NO WIN THIS TIME", "BETTER LUCK NEXT TIME", "SO CLOSE", "NO PRIZE"),
        broke=vary.one("NOT ENOUGH CREDIT", "LOWER YOUR STAKE"),
        spin=vary.one("", "", "SPIN", "GO", "PLAY"),
        max_bet=vary.one("MAX BET", "BET MAX", "MAX"),
        balance=vary.one("BALANCE", "CREDIT", "COINS"),
        bet=vary.one("BET", "STAKE", "TOTAL BET"),
        last_win=vary.one("PAID", "WIN", "PAYOUT"),
        paytable=vary.one("PAYTABLE", "GAME RULES", "HOW TO WIN"),
    )
