"""What a system that runs elsewhere tells us and asks for. docs/exchange.md describes it."""
