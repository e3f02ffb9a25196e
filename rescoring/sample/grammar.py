"""A grammar of travel phrases. A word in capitals stands for one of its rule's alternatives."""

from random import Random

_RULES = {
    "SENTENCE": "REQUEST | REQUEST please | excuse me QUESTION | QUESTION | QUESTION | STATEMENT",
    "REQUEST": (
        "WANT TICKETS to CITY WHEN | WANT ROOM for STAY | WANT to buy GOODS for my RELATIVE"
        " | WANT a table for MANY at HOUR | could you bring me FOOD and DRINK | WANT FOOD with DRINK"
        " | could you write the name of the PLACE here | could you wait here for MANY minutes"
        " | could you wake me at HOUR DAY | take me to the PLACE by the PLACE"
    ),
    "QUESTION": (
        "which way is the PLACE from the PLACE | where can i buy GOODS near the PLACE"
        " | what time does the VEHICLE to CITY leave DAY | how much is the fare to CITY by VEHICLE"
        " | is there a PLACE near the PLACE | do you know if the PLACE is open WHEN"
        " | is this the right VEHICLE for CITY | do you have ROOM for STAY"
        " | can i see the PLACE from our room"
    ),
    "STATEMENT": (
        "my RELATIVE left BAGGAGE on the VEHICLE to CITY | i missed the VEHICLE to CITY WHEN"
        " | we will meet my RELATIVE at the PLACE at HOUR | we are staying in CITY for STAY"
        " | the weather in CITY is too WEATHER for my RELATIVE | our VEHICLE to CITY is MANY hours late"
    ),
    "WANT": "i would like | we would like | i need | we need | i want",
    "TICKETS": "a ticket | one seat | a return ticket | MANY tickets | MANY seats",
    "ROOM": "a single room | a double room | a suite | a room by the sea | MANY rooms",
    "STAY": "one night | a week | MANY nights | MANY weeks | the weekend",
    "WHEN": "DAY | DAY | this morning | this evening | at HOUR",
    "DAY": "today | tomorrow | on monday | on tuesday | on friday | on sunday",
    "HOUR": "MANY o'clock | noon | half past MANY",
    "MANY": "two | three | four | five | six | eight | ten",
    "CITY": "rome | paris | tokyo | kyoto | cairo | nice | seoul | london | madrid | venice | lisbon | oslo",
    "PLACE": "station | museum | hotel | bank | beach | market | airport | pharmacy | castle | pier | park",
    "VEHICLE": "train | bus | ferry | plane | boat",
    "GOODS": "a map | some stamps | a pair of shoes | some flowers | a guide book | some wine | a scarf",
    "FOOD": "a steak | some meat | the fish | a salad | some bread | a piece of cake | some rice | the soup",
    "DRINK": "some tea | a beer | a coffee | some water | a glass of wine | some juice",
    "RELATIVE": "son | daughter | wife | husband | aunt | friend | mother",
    "BAGGAGE": "a bag | a suitcase | a passport | the keys | a coat | a camera",
    "WEATHER": "hot | cold | wet | windy",
}


def expansion(random: Random, symbol: str) -> list[str]:
    """The words and symbols of one of the `symbol`'s alternatives, drawn at random."""
    return random.choice(_RULES[symbol].split("|")).split()


def sentence(random: Random, symbol: str = "SENTENCE") -> str:
    """A random phrase that the `symbol` stands for."""
    return " ".join(sentence(random, word) if word.isupper() else word for word in expansion(random, symbol))
