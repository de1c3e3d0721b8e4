<?php

declare(strict_types=1);

namespace Talario\Internal\Search;

use Generator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Persistence\ValueEncoder;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * A text with its id and metadata, checked and ready to be stored.
 *
 * @internal
 */
final class Document
{
    public readonly int|string $id;
    public readonly string $text;

    /** As `Metadata::encode()` gives it. */
    public readonly string $metadata;

    /** @var list<int> The hashes of the metadata's terms. */
    public readonly array $terms;

    public function __construct(mixed $id, mixed $text, mixed $metadata)
    {
        $this->id = is_int($id) || is_string($id)
            ? $id
            : throw new ArgumentException('an id must be an int or a string, not ' . get_debug_type($id));
        $subject = 'document ' . Show::value($id);
        $this->text = TypeCheck::like($text, '', "the text of {$subject}");
        if (!ValueEncoder::isText($this->text)) {
            throw new ArgumentException("{$subject} is not UTF-8; convert it, as with mb_convert_encoding()");
        }
        $metadata = TypeCheck::like(
            is_iterable($metadata) ? iterator_to_array($metadata) : $metadata,
            [],
            "the metadata of {$subject}",
        );
        $this->metadata = Metadata::encode($metadata, $subject);
        $this->terms = array_map(Metadata::hash(...), Metadata::terms($metadata));
    }

    /**
     * @param iterable<mixed, mixed> $texts by id
     * @param array<array-key, mixed> $metadata by id
     * @return Generator<int, self>
     */
    public static function all(iterable $texts, array $metadata): Generator
    {
        $unused = $metadata;
        // @mago-expect analysis:mixed-assignment(2)
        foreach ($texts as $id => $text) {
            $document = new self($id, $text, is_int($id) || is_string($id) ? $metadata[$id] ?? [] : []);
            unset($unused[$document->id]);
            yield $document;
        }
        if ($unused !== []) {
            $id = Show::value(array_key_first($unused));
            throw new ArgumentException("putMany: the metadata is by id, and no text has the id {$id}");
        }
    }
}
