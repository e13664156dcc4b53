"""The kinds of agent, behind one protocol."""
