<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\ChatJson;

/**
 * Estimates llguidance's work on a schema, which can be stopped neither for time nor for memory. It copies a schema
 * for each branch that it is combined with, and takes the square of an object's properties.
 *
 * @internal
 * @psalm-type Cost = array{branches: float, names: float, work: float}
 * @mago-expect lint:cyclomatic-complexity Each way to combine schemas has its own cost.
 */
final class SchemaCost
{
    /** In subschemas. This takes about a second. */
    private const LIMIT = 50_000;

    /** How many pairs of properties take as long as a subschema. */
    private const PAIRS = 100;

    private const LEAF = ['branches' => 1.0, 'names' => 0.0, 'work' => 1.0];

    /** @var array<string, Cost> By reference. */
    private array $targets = [];

    private function __construct(
        private readonly JsonSchema $schema,
    ) {}

    public static function expectSmall(JsonSchema $schema): void
    {
        (new self($schema))->of($schema->document, false);
    }

    /**
     * @param bool $isCombined whether it must hold together with another schema, so that its references are copied
     * @return Cost
     */
    private function of(mixed $schema, bool $isCombined): array
    {
        $own = $schema instanceof stdClass ? ChatJson::members($schema) : [];
        $own = array_diff_key(array_intersect_key($own, array_flip(JsonSchema::ENFORCED)), [
            '$defs' => 0,
            'definitions' => 0,
        ]);
        $applied = array_intersect_key($own, array_flip(['$ref', 'allOf', 'anyOf', 'const', 'enum', 'oneOf']));
        $isCombined = $isCombined || array_key_exists('allOf', $own) || $applied !== [] && count($own) > 1;
        $parts = [$this->own(array_diff_key($own, $applied), $isCombined)];
        /** @var mixed $value */
        foreach ($applied as $keyword => $value) {
            $members = [];
            /** @var mixed $member */
            foreach ($keyword === 'const' ? [$value] : ChatJson::members($value) as $member) {
                $members[] = match ($keyword) {
                    '$ref' => $this->target((string) $member, $isCombined),
                    'const', 'enum' => $this->constant($member),
                    default => $this->of($member, $isCombined),
                };
            }
            array_push($parts, ...$keyword === 'allOf' ? $members : [self::either($members)]);
        }
        $branches = (float) array_product(array_column($parts, 'branches'));
        $names = (float) array_sum(array_column($parts, 'names'));
        $work = 0.0;
        foreach ($parts as $part) {
            $work += ($part['work'] * $branches) / $part['branches'];
        }
        // A count of properties makes llguidance write the object again for each.
        $counted = array_key_exists('minProperties', $own) || array_key_exists('maxProperties', $own);
        $work += ($names ** ($counted ? 3 : 2)) / self::PAIRS;
        return (
            $work <= self::LIMIT
                ? ['branches' => $branches, 'names' => $names, 'work' => $work]
                : throw new ArgumentException(
                    "{$this->schema->subject} is too large to enforce; give it fewer properties, values or combined branches",
                )
        );
    }

    /**
     * @param array<array-key, mixed> $own keywords that combine no schemas
     * @return Cost
     */
    private function own(array $own, bool $isCombined): array
    {
        $work = 0.0;
        $this->schema->mapSubschemas($own, '', function (mixed $part) use (&$work, $isCombined): bool {
            $work += $this->of($part, $isCombined)['work'];
            return true;
        });
        $names = [
            ...array_keys(ChatJson::members($own['properties'] ?? null)),
            ...ChatJson::members($own['required'] ?? null),
        ];
        return ['branches' => 1.0, 'names' => (float) count(array_unique($names)), 'work' => $work + 1];
    }

    /** @return Cost */
    private function target(string $reference, bool $isCombined): array
    {
        $key = ($isCombined ? 'copied ' : '') . $reference;
        if (array_key_exists($key, $this->targets)) {
            return $isCombined ? $this->targets[$key] : self::LEAF;
        }
        [$this->targets[$key], $target] = [self::LEAF, $this->schema->document];
        foreach (array_slice(explode('/', $reference), 1) as $step) {
            // @mago-expect analysis:mixed-assignment
            $target = ChatJson::members($target)[$step] ?? null;
        }
        return $this->targets[$key] = $this->of($target, $isCombined);
    }

    /** @return Cost */
    private function constant(mixed $value): array
    {
        $work = $value instanceof stdClass ? 1.0 + ((count(ChatJson::members($value)) ** 2) / self::PAIRS) : 1.0;
        /** @var mixed $member */
        foreach (is_scalar($value) ? [] : ChatJson::members($value) as $member) {
            $work += $this->constant($member)['work'];
        }
        return ['work' => $work] + self::LEAF;
    }

    /**
     * @param list<Cost> $branches
     * @return Cost
     */
    private static function either(array $branches): array
    {
        return [
            'branches' => max(1.0, array_sum(array_column($branches, 'branches'))),
            'names' => max([0.0, ...array_column($branches, 'names')]),
            'work' => (float) array_sum(array_column($branches, 'work')),
        ];
    }
}
