<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Support\Check;

/**
 * Narrows a schema for llguidance, so that it allows only texts that PHP reads back as valid values.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each way in which llguidance is too lenient has its remedy.
 */
final class SchemaGrammar
{
    /** llguidance's formats allow the year 0, February 29 in any year, and a leap second in any minute. */
    private const DATE = '^(\d{4}-(0[13-9]|1|02-([01]|2[0-8]))|(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00))';
    private const YEAR = '^0{0,3}[1-9]';
    private const SECONDS = '\d:\d\d:[0-5]';
    private const FORMATS = [
        'date' => [self::YEAR, self::DATE],
        'date-time' => [self::YEAR, self::DATE, self::SECONDS],
        'time' => [self::SECONDS],
    ];

    /** One line, so that a model cannot stall in whitespace. With `\u`, an extra key could spell a declared one. */
    private const NOTATION = [
        'whitespace_flexible' => false,
        'item_separator' => ', ?',
        'key_separator' => ': ?',
        'json_allowed_escapes' => 'bfnrt"\\',
    ];

    private const ROOT = '#/$defs/root';

    private function __construct(
        private readonly JsonSchema $schema,
    ) {}

    /**
     * The expression for a schema in llguidance's grammars.
     *
     * @param non-empty-list<string> $types those that the whole value may have
     */
    public static function of(JsonSchema $schema, array $types): string
    {
        $own = ChatJson::members($schema->document->type ?? $types);
        if (array_filter($types, static fn(string $type): bool => in_array($type, $own, true)) === []) {
            [$wanted, $given] = [implode(' or an ', $types), ChatJson::encode($own, 'a type')];
            throw $schema->error(
                '#/type',
                "must allow an {$wanted}, and not only {$given}; make a single value the property of an object",
            );
        }
        SchemaCost::expectSmall($schema);
        $root = (new self($schema))->narrowed($schema->document, '#');
        $whole = ['type' => $types, '$ref' => self::ROOT, '$defs' => ['root' => $root], 'x-guidance' => self::NOTATION];
        return '%json ' . ChatJson::encode($whole, $schema->subject);
    }

    /**
     * The value of a text that followed such a grammar.
     *
     * @return array<array-key, mixed>
     */
    public static function value(string $json): array
    {
        $value = ChatJson::members(ChatJson::decode($json, "the model's answer", asArrays: true));
        array_walk_recursive($value, static function (mixed &$item): void {
            if (is_float($item) && !is_finite($item)) {
                throw new ArgumentException('the model wrote a number that no float holds; give the schema a maximum');
            }
            // PHP reads the integer -0 as a float.
            if ($item === 0.0 && fdiv(1, $item) < 0) {
                $item = 0;
            }
        });
        /** @var array<array-key, mixed> */
        return $value;
    }

    private function narrowed(mixed $schema, string $path): stdClass|bool
    {
        if (is_bool($schema)) {
            return $schema;
        }
        $own = array_intersect_key(ChatJson::members($schema), array_flip(JsonSchema::ENFORCED));
        $own = $this->closed($this->schema->mapSubschemas($own, $path, $this->narrowed(...)));
        if (is_string($own['$ref'] ?? null)) {
            $own['$ref'] = self::ROOT . substr($own['$ref'], 1);
        }
        if (is_int($own['maxLength'] ?? null)) {
            $own['maxLength'] = min($own['maxLength'], Check::MAX_SIZE);
        }
        if (!is_array($own['items'] ?? null)) {
            // It has no meaning then, but llguidance would take it as a sign to ignore prefixItems.
            unset($own['additionalItems']);
        }
        foreach (is_string($own['format'] ?? null) ? self::FORMATS[$own['format']] ?? [] : [] as $pattern) {
            $own['allOf'] = [...ChatJson::members($own['allOf'] ?? null), ['pattern' => $pattern]];
        }
        $error = fn(string $key, string $fault): ArgumentException => $this->schema->error("{$path}/{$key}", $fault);
        return (object) NumberRange::narrowed($own, $error);
    }

    /**
     * Allows only the properties that an object lists, where that is safe. A model would add some that nobody asked for.
     *
     * @param array<array-key, mixed> $own
     * @return array<array-key, mixed>
     */
    private function closed(array $own): array
    {
        /** @var list<string> $required */
        $required = $own['required'] ?? [];
        $isOpen =
            $this->schema->isCombined
            || !array_key_exists('properties', $own)
            || array_key_exists('minProperties', $own)
            || array_diff($required, array_keys(ChatJson::members($own['properties']))) !== [];
        return $isOpen ? $own : $own + ['additionalProperties' => false];
    }
}
