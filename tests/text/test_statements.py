import pytest

from ufo_jax.text.statements import as_statement

CASES = """
Who wrote the letter? | The nurse | The nurse wrote the letter.
Who must approve refunds? | A manager | A manager must approve refunds.
Who didn't come? | Raj | Raj did not come.
What causes fog? | Cold air | Cold air causes fog.
Which team handles refunds? | Billing | Billing handles refunds.
Which of these is a fish? | A carp | A carp is a fish.
What did Ida buy at the fair? | A hat. | Ida bought a hat at the fair.
What did Ida withdraw? | The cash | Ida withdrew the cash.
When did Raj asked? | At noon | Raj asked at noon.
Where was Ida born? | Bern | Ida was born in Bern.
What does the old man carry? | A lamp | The old man carries a lamp.
What did Ida give the driver? | A tip | Ida gave the driver a tip.
What is a saw used for? | Cutting wood | A saw is used for cutting wood.
What's the capital of Peru? | Lima | The capital of Peru is Lima.
What was the last song she played? | A waltz | The last song she played was a waltz.
Who is the man that Al met with? | Raj | The man that Al met with is Raj.
What did Ida do after lunch? | Take a nap | Ida took a nap after lunch.
What should the user do? | Restart the router | The user should restart the router.
What happened to the vase? | It broke. | It broke.
Whose bike broke? | Raj | Raj's bike broke.
Why did Ida stop? | She was tired | Ida stopped because she was tired.
Why was the road closed? | The snow | The road was closed because of the snow.
Where did Ida go? | The bank | Ida went to the bank.
Where is the old stone mill? | By the river | The old stone mill is by the river.
When was the bridge built? | 1902 | The bridge was built in 1902.
On what day did Raj leave? | Friday | Raj left on Friday.
How many goats does Raj have? | Three | Raj has three goats.
How did Raj win? | Running fast | Raj won by running fast.
After the storm, what did Raj find? | A key | After the storm, Raj found a key.
Raj ran. Who followed him? | Ida | Raj ran. Ida followed him.
Does the plan cover floods? | No | The plan does not cover floods.
Is the shop open? | Yes | The shop is open.
Raj sold what? | A boat | Raj sold a boat.
Ice melts at ___ degrees. | 0 | Ice melts at 0 degrees.
Add __ and __. | salt; oil | Add salt and oil.
The largest planet is... | Jupiter | The largest planet is Jupiter.
Which of the following is true? | Cats purr. | Cats purr.
What did Ida see in the lake? | Ida saw a swan in the lake. | Ida saw a swan in the lake.
Which claim about cats is true? | They purr. | They purr.
What is right behind the bank? | A park | A park is right behind the bank.
Which is LEAST likely to sink? | A cork | A cork is least likely to sink.
What would Al agree with? | It is late. | What would Al agree with? It is late.
What did Al see and who ran? | A fox | What did Al see and who ran? A fox
Wo wohnt Ida? | In Bern | Wo wohnt Ida? In Bern
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_statement(case):
    question, option, statement = case.split(" | ")
    assert as_statement(question, option) == statement


def test_the_context_tells_a_name_from_a_common_word():
    assert as_statement("What did Al see?", "Rose", "Al saw a rose.") == "Al saw rose."
    assert as_statement("Who did Al see?", "Rose", "Al gave Rose a rose.") == "Al saw Rose."
