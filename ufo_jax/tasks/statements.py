"""Turn an English question and one of its options into a statement."""


def as_answer(option: str) -> str:
    """The option as a claim about a question that stands alone."""
    return f"The answer is {option.strip().rstrip('.')}."


def as_statement(question: str, option: str) -> str:
    return f"{question.strip()} {option.strip()}"
