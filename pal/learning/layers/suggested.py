"""A source's own layers as annotations: to pre-annotate before there is a model, and to score."""

from collections.abc import Mapping

from pal.annotation.layers import NESTED
from pal.annotation.records import Annotation, Mention
from pal.annotation.restricting import details_in
from pal.annotation.schema import Schema
from pal.learning.features.first_pass import FirstPass
from pal.learning.layers.examples import ends_of
from pal.text.corpus import Corpus
from pal.text.placed import token_edges, tokens_at
from pal.text.sentences import Sentence, Span, Tokens


def first_guesses(
    hints: FirstPass | None, corpus: Corpus, schema: Schema
) -> tuple[list[Sentence], dict[Tokens, Annotation]]:
    """Return a first pass's chunks, and their layers from the first source that has any."""
    if not hints:
        return list(map(Sentence, corpus)), {}
    sentences = hints(corpus)
    return sentences, {
        sentences[number].tokens: fitted(sentences[number], said, source.named, schema)
        for source in reversed(hints.sources)
        for number, said in source.annotations_in(corpus).items()
    }


def fitted(
    sentence: Sentence, said: Annotation, types: Mapping[str, str], schema: Schema
) -> Annotation:
    """Return the chunks with what is `said` of them, as far as the schema allows it.

    `types` has the project's type for each of the source's.
    """
    edges, has_inner = token_edges(sentence.tokens), schema.nested and NESTED in said.layers
    by_span = {
        Span(*tokens_at(edges, mention.extent), types[mention.type]): mention
        for mention in reversed(said.mentions)
        if mention.type in types
    }
    inner = (
        span
        for span in sorted(by_span.keys() - set(sentence.spans) if has_inner else ())
        if any(chunk.start <= span.start and span.end <= chunk.end for chunk in sentence.spans)
    )
    mentions, by_id = [], {}
    for number, span in enumerate((*sentence.spans, *inner)):
        theirs = by_span.get(span, Mention("", ()))
        details = details_in(theirs.details, schema.asked_of(span.type).__contains__)
        extent, is_inner = (edges[span.start], edges[span.end]), number >= len(sentence.spans)
        id_ = theirs.id or f"#{number}" * bool(details or is_inner)
        mentions.append(Mention(span.type, (extent,), id_, details, is_inner))
        by_id[id_] = span.type
    relations = (
        relation
        for type_ in schema.relations
        for relation in said.relations
        if relation.type == type_.name and (ends := ends_of(relation, type_))
        if type_.joins(*map(by_id.get, ends))
    )
    return Annotation(tuple(mentions), tuple(relations))
