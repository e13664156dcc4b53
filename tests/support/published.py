"""Checking what is asked and answered against a service's published schema."""

from graphql import execute_sync, parse, validate

from laneherd.adapters.project.checkout import Checkout
from laneherd.core.documents.yaml_file import Document
from laneherd.core.sources.source_file import read_source
from laneherd.sources.files import recipes
from laneherd.sources.reading import Reading
from support.trackers import TOKEN


def with_null(node):
    """OpenAPI 3.0's `nullable` in the words of JSON Schema."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


def query_faults(schema, query, variables, data):
    """An answer is right if the published schema, given it as data, answers the query with the same."""
    document = parse(query)
    if errors := validate(schema, document):
        return [error.message for error in errors]
    again = execute_sync(
        schema,
        document,
        data,
        variable_values=variables,
        type_resolver=lambda value, info, abstract: value.get("__typename", "User"),
        field_resolver=lambda source, info, **arguments: source[info.path.key],
    )
    return [error.message for error in again.errors or ()] or ["it differs"] * (again.data != data)


def exchange_faults(schema, asked):
    return query_faults(schema, asked.json["query"], asked.json["variables"], asked.answer.body["data"])


async def exchanges_with(tracker, directory):
    """Of one read by its recipe."""
    for number in range(25):
        tracker.tickets[0].say("Deploy Bot" if number % 2 == 0 else "Ann", f"Comment {number}")
    tracker.tickets[1].say("Ann", "Hello")
    tracker.tickets[1].assignee = "Bob"
    filled = read_source(Document("source", tracker.source), "tickets", recipes())
    await Reading(filled, Checkout(directory, {}), {"TOKEN": TOKEN}, directory).read()
    return tracker.asked
