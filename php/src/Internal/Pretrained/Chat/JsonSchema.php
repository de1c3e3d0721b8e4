<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Chat;

use Closure;
use stdClass;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\ChatJson;
use Talario\Internal\Support\Show;

/**
 * A user's JSON Schema, with every keyword checked, since llguidance would pass over one that it does not know.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity,kan-defect Each kind of keyword has its own rule.
 */
final class JsonSchema
{
    private const MAX_SCHEMAS = 5000;
    private const MAX_BYTES = 1 << 20;

    /** @var list<string> The keywords that decide which values are valid, or hold schemas that do. */
    public const ENFORCED = [...self::SINGLE, ...self::LISTS, ...self::MAPS, ...self::ASSERTIONS];

    /** Keywords whose value is a schema, a list of schemas, or a map of them. `items` is a list in older drafts. */
    private const SINGLE = ['additionalItems', 'additionalProperties', 'items'];
    private const LISTS = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
    private const MAPS = ['$defs', 'definitions', 'patternProperties', 'properties'];

    // @mago-format-ignore-next
    private const ASSERTIONS = [
        '$ref', 'const', 'enum', 'exclusiveMaximum', 'exclusiveMinimum', 'format', 'maximum', 'maxItems', 'maxLength',
        'maxProperties', 'minimum', 'minItems', 'minLength', 'minProperties', 'multipleOf', 'pattern', 'required', 'type',
    ];

    // @mago-format-ignore-next
    /** These say nothing about which values are valid. Nor does a keyword that starts with `x-`. */
    private const ANNOTATIONS = [
        '$anchor', '$comment', '$id', '$schema', 'contentEncoding', 'contentMediaType', 'default', 'deprecated',
        'description', 'discriminator', 'example', 'examples', 'readOnly', 'title', 'writeOnly',
    ];

    /** The schema as JSON has it, with objects where PHP could only write an empty array. */
    public readonly stdClass $document;

    private int $schemas = 0;

    /** Whether some value must satisfy two schemas, each of which may list only some of its properties. */
    public bool $isCombined = false;

    /** @param mixed $schema JSON text, or anything that `json_encode()` takes */
    public function __construct(
        mixed $schema,
        public readonly string $subject = 'the schema',
    ) {
        $json = is_string($schema) ? $schema : ChatJson::encode($schema, $subject);
        if (strlen($json) > self::MAX_BYTES) {
            throw new ArgumentException("{$subject} is past the limit of " . self::MAX_BYTES . ' bytes of JSON');
        }
        $root = $this->read(ChatJson::decode($json, $subject), '#');
        $this->document = is_bool($root) ? throw $this->error('#', 'is a boolean, and not an object') : $root;
    }

    private function read(mixed $schema, string $path): stdClass|bool
    {
        if (++$this->schemas > self::MAX_SCHEMAS) {
            throw new ArgumentException("{$this->subject} is past the limit of " . self::MAX_SCHEMAS . ' subschemas');
        }
        if (is_bool($schema)) {
            return $schema;
        }
        if ($schema !== [] && !$schema instanceof stdClass) {
            throw $this->error($path, 'must be a schema, not ' . (is_array($schema) ? 'a list' : Show::value($schema)));
        }
        $own = (array) $schema;
        foreach (array_intersect_key($own, array_flip(['enum', 'required', 'type'])) as $keyword => $_) {
            // array_filter() and array_unique() leave gaps in a list, which make it an object in JSON.
            $own[$keyword] = $own[$keyword] instanceof stdClass ? array_values((array) $own[$keyword]) : $own[$keyword];
        }
        if (is_array($own['required'] ?? null)) {
            // array_keys() gives a name such as '7' as an int.
            $own['required'] = array_map(static fn(mixed $name): mixed => is_int($name)
                ? "{$name}"
                : $name, $own['required']);
        }
        $this->expectEnforceable($own, $path);
        $has = static fn(string ...$keywords): int => count(array_intersect_key($own, array_flip($keywords)));
        $parts = $has('$ref', 'anyOf', 'const', 'enum');
        $parts += min(1, $has('additionalProperties', 'items', 'prefixItems', 'properties', 'required'));
        $this->isCombined = $this->isCombined || $parts > 1 || $has('allOf', 'oneOf', 'patternProperties') > 0;
        return (object) $this->mapSubschemas($own, $path, $this->read(...));
    }

    /** @param array<array-key, mixed> $own */
    private function expectEnforceable(array $own, string $path): void
    {
        $known = [...self::ENFORCED, ...self::ANNOTATIONS];
        $required = is_array($own['required'] ?? null) ? count($own['required']) : 0;
        /** @var mixed $value */
        foreach ($own as $keyword => $value) {
            $fault = match (true) {
                str_starts_with((string) $keyword, 'x-'),
                in_array($keyword, ['nullable', 'uniqueItems'], true) && $value === false,
                    => null,
                !in_array($keyword, $known, true) => 'is not a keyword that can be enforced',
                $keyword === '$id' && $path !== '#' => 'is supported only at the root',
                $keyword === '$ref' && !(is_string($value) && preg_match('~^#(/|$)~D', $value) === 1)
                    => 'must point into this schema, as #/$defs/address does',
                $keyword === 'required' && (!is_array($value) || array_filter($value, is_string(...)) !== $value)
                    => "must be a list of the object's properties",
                $keyword === 'prefixItems' && is_array($own['items'] ?? null) && $own['items'] !== []
                    => 'cannot stand beside a list of items',
                $keyword === 'minProperties' && is_int($value) && $value > ($required + 1)
                    => 'cannot be enforced, since a model may repeat a key; list the properties as required',
                in_array($keyword, ['const', 'enum'], true) && !NumberRange::areExact($value)
                    => 'has a number of more than 15 digits, which cannot be enforced; make it a string',
                default => null,
            };
            if ($fault !== null) {
                throw $this->error("{$path}/{$keyword}", $fault);
            }
        }
    }

    /**
     * @param array<array-key, mixed> $own a schema's keywords
     * @param Closure(mixed, string): (stdClass|bool) $change takes a subschema and its path
     * @return array<array-key, mixed>
     * @mago-expect lint:halstead Subschemas are held in three ways.
     */
    public function mapSubschemas(array $own, string $path, Closure $change): array
    {
        /** @var mixed $value */
        foreach ($own as $keyword => $value) {
            $isList =
                in_array($keyword, self::LISTS, true) || $keyword === 'items' && is_array($value) && $value !== [];
            if ($isList || in_array($keyword, self::MAPS, true)) {
                $all = is_array($value) || $value instanceof stdClass
                    ? (array) $value
                    : throw $this->error("{$path}/{$keyword}", 'must hold schemas, not ' . Show::value($value));
                foreach (array_keys($all) as $key) {
                    $all[$key] = $change($all[$key], "{$path}/{$keyword}/{$key}");
                }
                $own[$keyword] = $isList ? array_values($all) : (object) $all;
            } elseif (in_array($keyword, self::SINGLE, true)) {
                $own[$keyword] = $change($value, "{$path}/{$keyword}");
            }
        }
        return $own;
    }

    public function error(string $path, string $fault): ArgumentException
    {
        return new ArgumentException("{$path} in {$this->subject} {$fault}");
    }
}
