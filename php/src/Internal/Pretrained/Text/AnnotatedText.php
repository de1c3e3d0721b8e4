<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Pretrained\TaskInputs;
use Talario\Internal\Pretrained\TextColumns;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * A text with its true entities, to train or to score a token classifier.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each way for an annotation to be wrong has its own message.
 */
final class AnnotatedText
{
    /** The label that cross-entropy ignores. */
    public const IGNORED = -100;

    /** @param list<array{label: string, start: int, end: int, ...}> $entities in order, and without overlaps */
    private function __construct(
        public readonly string $text,
        public readonly array $entities,
        private readonly ?EntityOffsets $offsets = null,
    ) {}

    /**
     * @param Dataset|iterable<mixed, mixed> $data a dataset whose label has the entities, or arrays with the keys
     *     `text` and `entities`
     * @return list<self>
     */
    public static function all(Dataset|iterable $data, ?string $column): array
    {
        if (!$data instanceof Dataset) {
            $examples = TaskInputs::keyed($data);
            return self::inBytes(array_map(self::ofExample(...), array_values($examples), array_keys($examples)));
        }
        $label = $data->label() ?? throw new ArgumentException(
            'the dataset has no label, which would have its entities',
        );
        $keep = static function (array $cells): array {
            /** @var array<int, string> $cells */
            Memory::expect(strlen(implode('', $cells)) + (1024 * count($cells)), 'the dataset');
            return $cells;
        };
        /** @var array{array<int, string>, array<int, string>} $columns */
        $columns = array_map(static fn(string $name): array => array_merge(...TextColumns::map($data, $name, $keep)), [
            TaskInputs::column($data, $column),
            $label,
        ]);
        $ofRow = static fn(int $row): self => self::of(
            $columns[0][$row],
            $columns[1][$row],
            'row ' . ($row + 1),
            isCell: true,
        );
        return self::inBytes(array_map($ofRow, array_keys($columns[0])));
    }

    /**
     * The model's own tags if they cover these texts' entities, and else new ones.
     *
     * @param list<self> $texts
     */
    public static function tagSet(array $texts, LabelEncoder $known): LabelEncoder
    {
        $types = array_unique(array_column(array_merge(...array_column($texts, 'entities')), 'label'));
        [$tags, $areKnown] = [[Entities::OUTSIDE], true];
        foreach ($types as $type) {
            array_push($tags, "B-{$type}", "I-{$type}");
            $areKnown = $areKnown && array_intersect(["I-{$type}", $type], $known->names) !== [];
        }
        if ($areKnown && count($known) > 0) {
            return $known;
        }
        return $types === []
            ? throw new ArgumentException('fineTune: the texts have no entities')
            : LabelEncoder::sorted($tags);
    }

    /** @return list<int> the number of each token's tag. Every token of an entity but its first continues it. */
    public function tags(TokenizedText $tokens, LabelEncoder $tags): array
    {
        $numbers = array_flip($tags->names);
        [$tagged, $at] = [array_fill(0, count($tokens->ids), $numbers[Entities::OUTSIDE] ?? self::IGNORED), 0];
        foreach ($this->entities as ['label' => $type, 'start' => $start, 'end' => $end]) {
            $inside =
                $numbers["I-{$type}"] ?? $numbers[$type] ?? throw new ArgumentException(
                    'the model has no tag for the entity type ' . Show::value($type) . "; its tags are {$tags}",
                );
            for ($tag = $numbers["B-{$type}"] ?? $inside; ($tokens->starts[$at] ?? $end) < $end; $at++) {
                if ($tokens->ends[$at] > $start) {
                    [$tagged[$at], $tag] = [$tag, $inside];
                }
            }
        }
        return array_values($tagged);
    }

    /**
     * @param list<self> $texts
     * @return list<self>
     */
    private static function inBytes(array $texts): array
    {
        EntityOffsets::expectBytes(array_filter(array_map(
            static fn(self $text): ?EntityOffsets => $text->offsets,
            $texts,
        )));
        return $texts;
    }

    private static function ofExample(mixed $example, int|string $key): self
    {
        [$subject, $shape] = ["example '{$key}'", ['text' => '', 'entities' => null]];
        /** @var array{text: string, entities: mixed} $example */
        $example = TypeCheck::like(
            array_intersect_key(TypeCheck::like($example, [], $subject), $shape),
            $shape,
            $subject,
        );
        return self::of(Texts::expect([$key => $example['text']])[$key], $example['entities'], $subject);
    }

    /**
     * @param mixed $entities a list of them or of a tag for each word, the same as JSON, or the tags between spaces
     * @param bool $isCell whether the text is a dataset's, which may have lost padding that the offsets counted
     */
    private static function of(string $text, mixed $entities, string $subject, bool $isCell = false): self
    {
        if (is_string($entities) && !str_starts_with(ltrim($entities), '[')) {
            return new self($text, self::fromTags($text, $entities, $subject));
        }
        // @mago-expect analysis:mixed-assignment
        $list = is_string($entities) ? Memory::parseJson($entities, "the label of {$subject}") : $entities;
        $list = TypeCheck::like(
            is_iterable($list) ? TaskInputs::keyed($list) : $list,
            [],
            "the entities of {$subject}",
        );
        $tags = array_filter($list, is_scalar(...));
        if ($tags !== [] && $tags === $list) {
            return new self($text, self::fromTags($text, implode(' ', $tags), $subject));
        }
        $check = static fn(mixed $entity): array => self::entity($text, $entity, "an entity of {$subject}", $isCell);
        $list = array_map($check, $list);
        usort($list, static fn(array $a, array $b): int => $a['start'] <=> $b['start']);
        $offsets = new EntityOffsets($text, $list, $subject);
        foreach ($list as $at => $entity) {
            [$list[$at]['start'], $list[$at]['end']] = TokenizedText::trim($text, $entity['start'], $entity['end']);
        }
        foreach (array_slice($list, 1) as $before => $entity) {
            if ($entity['start'] < $list[$before]['end']) {
                throw new ArgumentException("two entities of {$subject} overlap at byte {$entity['start']}");
            }
        }
        return new self($text, $list, $offsets);
    }

    /** @return array{label: string, start: int, end: int, text?: string} */
    private static function entity(string $text, mixed $given, string $subject, bool $isCell): array
    {
        /** @var array<array-key, mixed> $given */
        $given = TypeCheck::like($given, [], $subject);
        $shape = ['label' => '', 'start' => 0, 'end' => 0];
        /** @var array{label: string, start: int, end: int} $entity */
        $entity = TypeCheck::like(array_intersect_key($given, $shape), $shape, $subject);
        ['label' => $label, 'start' => $start, 'end' => $end] = $entity;
        $part = $start >= 0 && $start < $end && $end <= strlen($text) ? substr($text, $start, $end - $start) : '';
        if (preg_match('/\S/u', $part) !== 1 || ($given['text'] ?? $part) !== $part) {
            $wanted = array_key_exists('text', $given) ? Show::value($given['text']) : 'whole characters of its text';
            throw new ArgumentException(
                "{$subject} is from {$start} to {$end}, which is not {$wanted}; offsets count bytes, as substr() does",
            );
        }
        $doubt = array_key_exists('text', $given) ? null : EntityOffsets::doubt($text, $start, $end, $isCell);
        if ($doubt !== null) {
            throw new ArgumentException(
                "{$subject} is "
                . Show::value($part)
                . ", which {$doubt}; offsets count bytes, and a dataset's text "
                . "has lost its padding. If it is right, give the entity its 'text'",
            );
        }
        if ($label === '' || $label === Entities::OUTSIDE || preg_match('//u', $label) !== 1) {
            throw new ArgumentException("{$subject} cannot have the label " . Show::value($label));
        }
        return $entity + (array_key_exists('text', $given) ? ['text' => $part] : []);
    }

    /** @return list<array{label: string, start: int, end: int, ...}> */
    private static function fromTags(string $text, string $tagged, string $subject): array
    {
        Memory::expect(256 * (strlen($text) + strlen($tagged)), $subject);
        $words = (array) preg_split('/\s+/u', $text, flags: PREG_SPLIT_NO_EMPTY);
        $tags = preg_split('/\s+/u', $tagged, flags: PREG_SPLIT_NO_EMPTY);
        if ($tags === false || count($tags) !== count($words)) {
            $counts = count($words) . ' words and ' . ($tags === false ? 'invalid' : count($tags)) . ' tags';
            throw new ArgumentException(
                "{$subject} has {$counts}; give a tag for each word, or a JSON list of entities, such as []",
            );
        }
        if (array_filter($tags, is_numeric(...)) !== []) {
            throw new ArgumentException("the tags of {$subject} are numbers; give their names, such as O and B-PER");
        }
        [$units, $end] = [[], 0];
        foreach (array_map(strval(...), $words) as $at => $word) {
            $start = (int) strpos($text, $word, $end);
            $end = $start + strlen($word);
            $units[] = [$tags[$at], $start, $end, 1.0];
        }
        return Entities::join($text, $units);
    }
}
