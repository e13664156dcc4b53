def minutes(text):
    return len(text.split()) / 250
