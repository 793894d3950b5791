"""Ways of answering: each fits, scores, explains and says what it saves. Private."""
