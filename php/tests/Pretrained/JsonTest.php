<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Fiber;
use JsonSchema\Validator;
use Random\Engine\Mt19937;
use Random\Randomizer;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Chat\Constraint;
use Talario\Internal\Pretrained\Chat\JsonSchema;
use Talario\Internal\Pretrained\Chat\SchemaGrammar;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;

require_once 'JsonSchema/autoload.php';

/** @mago-expect lint:halstead(2),kan-defect They are tables of cases. */
final class JsonTest extends ChatCase
{
    private const NAMES = ['a', 'name', 'é猫', 'a "b"', 'x y', '7', 'type', 'properties'];

    /** A schema in draft 4, which the validator knows. Its values are short, since a random model never ends one. */
    public static function randomSchema(Randomizer $random, int $depth = 0): array
    {
        $int = $random->getInt(...);
        $pick = static fn(array $all) => $all[$int(0, count($all) - 1)];
        $inner = static fn() => self::randomSchema($random, $depth + 1);
        $some = static fn(array $all, int $least) => array_slice($random->shuffleArray($all), 0, $int($least, 3));
        [$least, $low] = [$int(0, 2), $int(-2000, 2000)];
        $kind = $depth === 0 ? $int(0, 2) : $int($depth < 3 ? 0 : 5, 15);
        if ($kind < 2) {
            $names = $some(self::NAMES, 1);
            return [
                'type' => 'object',
                'properties' => (object) array_map($inner, array_flip($names)),
                'required' => array_slice($names, 0, $int(1, 3)),
                'additionalProperties' => false,
            ];
        }
        return match ($kind) {
            2 => ['type' => 'array', 'items' => $inner(), 'minItems' => $least, 'maxItems' => $least + $int(0, 1)],
            3 => ['type' => 'array', 'items' => [$inner(), $inner()], 'additionalItems' => false],
            4 => ['anyOf' => [$inner(), $inner()]],
            5 => ['type' => 'string', 'minLength' => $least, 'maxLength' => $least + $int(0, 5)],
            6 => [
                'type' => 'string',
                'pattern' => $pick(['^[A-Z]{2}-\d{1,3}$', '^(é|"|\\\\){2}$', 'ab']),
                'maxLength' => 6,
            ],
            7 => ['type' => 'string', 'format' => $pick(['date', 'ipv4'])],
            8 => ['type' => $pick(['integer', 'number', 'boolean', ['integer', 'null']])],
            9 => ['type' => 'integer', 'minimum' => $low, 'maximum' => $low + $int(2, 300), 'exclusiveMinimum' => true],
            10 => ['type' => 'integer', 'minimum' => $low, 'maximum' => $low + 50, 'multipleOf' => $int(2, 9)],
            11 => [
                'type' => 'number',
                'minimum' => $low / 100,
                'maximum' => ($low + $int(1, 300)) / 100,
                'exclusiveMinimum' => $least === 0,
                'exclusiveMaximum' => $least === 1,
            ],
            12 => ['enum' => $some(['red', 'rédder', "a\nb", 7, -1.5, null, true, ['x', 1]], 1)],
            13 => ['oneOf' => [['type' => 'boolean'], ['type' => 'string', 'maxLength' => 2]]],
            14 => ['allOf' => [['type' => 'integer', 'minimum' => $low], ['maximum' => $low + 9]]],
            15 => ['$ref' => '#/definitions/digit'],
        };
    }

    /** Whether the grammar of a schema takes this text. */
    private static function takes(array|string $schema, string $json): bool
    {
        static $tokenizer;
        $tokenizer ??= Tokenizer::load(self::MODEL);
        $grammar = 'start: ' . SchemaGrammar::of(new JsonSchema($schema), ['object', 'array']);
        [$constraint, $ids] = [new Constraint($tokenizer->vocabulary(), $grammar, [1]), []];
        foreach ([...$tokenizer->encode($json), 1] as $id) {
            if ($constraint->apply(\Talario\Tensor::zeros([352]), $ids)[$id]->item() !== 0.0) {
                return false;
            }
            $ids[] = $id;
        }
        return true;
    }

    public function testRandomSchemasAreSatisfiedByAModelThatWritesNoise(): void
    {
        $random = new Randomizer(new Mt19937(16));
        $llama = $this->copy('llama', ['max_position_embeddings' => 2048]);
        $models = [TextGenerator::load(self::MODEL), TextGenerator::load($llama)];
        foreach (['spm', 'llama-bpe'] as $vocabulary) {
            $gguf = new SeededGguf('llama', $vocabulary, settings: ['context_length' => 2048]);
            $gguf->keys['tokenizer.chat_template'] = '{{ messages[0].content }}';
            $models[] = TextGenerator::load($gguf->write("{$llama}/{$vocabulary}.gguf"));
        }
        for ($round = 0; $round < 100; $round++) {
            $schema = self::randomSchema($random) + ['definitions' => ['digit' => ['enum' => range(0, 9)]]];
            $settings = ['maxNewTokens' => 1500, 'temperature' => ($round % 3) === 0 ? null : 1.5, 'seed' => $round];
            $answer = $models[$round % 4]->complete(self::HELLO, ...$settings, schema: $schema);
            [$value, $validator] = [json_decode($answer->text), new Validator()];
            $validator->validate($value, json_decode(json_encode($schema)));
            self::assertSame(
                ['stop', []],
                [$answer->finishReason, $validator->getErrors()],
                json_encode([$schema, $answer]),
            );
            self::assertEquals(json_decode($answer->text, true), SchemaGrammar::value($answer->text));
        }
    }

    public function testOnlyWhatPhpReadsBackAsValidIsAllowed(): void
    {
        $of = static fn(array $item) => ['type' => 'array', 'items' => $item];
        $named = ['type' => 'object', 'properties' => ['a' => ['type' => 'integer']]];
        $cases = [
            [$of(['type' => 'integer']), '[9223371999999999999, -5]', '[9223372036854775808]'],
            [$of(['type' => 'integer', 'maximum' => PHP_INT_MAX]), '[1234567890123456789]', '[9223372036854775808]'],
            [$of(['type' => 'integer', 'maximum' => 2 ** 60 - 1]), '[1152921504600000000]', '[1152921504606846976]'],
            [$of(['type' => 'integer', 'exclusiveMaximum' => 10]), '[9]', '[10]'],
            [$of(['exclusiveMaximum' => 1]), '[0.9, 0.999999999999999]', '[0.99999999999999999999]'],
            [$of(['exclusiveMinimum' => 1]), '[1.001]', '[1.00000000000000000001]'],
            [$of(['exclusiveMinimum' => -1]), '[-0.9]', '[-0.99999999999999999999]'],
            [$of(['exclusiveMinimum' => 0, 'minimum' => -1]), '[0.001]', '[0.0]'],
            [$of(['exclusiveMinimum' => 2, 'minimum' => 2]), '[2.001]', '[2]'],
            [$of(['exclusiveMinimum' => 2, 'minimum' => 3]), '[3]', '[2.5]'],
            [$of(['maximum' => PHP_FLOAT_MAX, 'minimum' => 0]), '[12.5]', '[-1]'],
            [$of(['type' => 'number']), '[6.02e23, 1e308]', '[1e309]'],
            [$of(['type' => 'number']), '[0.00333333333333333e-10]', '[0.3333333333333333]'],
            [$of(['type' => 'number']), '[1' . str_repeat('0', 31) . ']', '[1' . str_repeat('0', 32) . ']'],
            [$of(['type' => 'string']), '["' . str_repeat('3', 40) . '", "1e999"]', '[3]'],
            [$of(['format' => 'uuid']), '["550e8400-e29b-41d4-a716-446655440000"]', '["550e"]'],
            [$of(['format' => 'date']), '["2024-02-29", "2000-02-29", "2023-02-28", "1990-05-17"]', '["1900-02-29"]'],
            [$of(['format' => 'date']), '["0001-11-30"]', '["0000-11-30"]'],
            [$of(['format' => 'date-time']), '["2023-12-31T23:59:59+01:00"]', '["2023-12-31T10:10:60Z"]'],
            [$named, '{"a": 1}', '{"a": 1, "b": 2}'],
            [$named + ['additionalProperties' => true], '{"a": 1, "b": "c"}', '{"a": 1, "\u0061": "c"}'],
            [$named + ['required' => ['b']], '{"a": 1, "b": 2}', '{"a": 1}'],
            [['allOf' => [$named, ['properties' => ['b' => ['const' => 2]]]]], '{"a":1,"b":2}', '{"a":1,"b":3}'],
            [['anyOf' => [['type' => 'null'], $of(['$ref' => '#'])]], '[null, [[null]]]', 'null'],
            [['$schema' => 'http://json-schema.org/draft-04/schema#'] + $of(['const' => 1]), '[1]', '[2]'],
            [['prefixItems' => [['const' => 1]], 'additionalItems' => false], '[1]', '[2]'],
        ];
        foreach ($cases as [$schema, $valid, $invalid]) {
            self::assertSame([true, false], [self::takes($schema, $valid), self::takes($schema, $invalid)], $valid);
        }
        self::assertSame([0, 0.0, -0.5], SchemaGrammar::value('[-0, 0.0, -0.5]'));
        self::assertThrows(
            ArgumentException::class,
            'no float holds',
            static fn() => SchemaGrammar::value('[[1e999]]'),
        );
    }

    public function testASchemaIsReadAsPhpWritesIt(): void
    {
        $chat = TextGenerator::load(self::MODEL);
        $schema = [
            'type' => 'object',
            'description' => 'x',
            'x-internal' => [1],
            'properties' => [
                'empty' => ['type' => 'object', 'properties' => [], 'required' => []],
                'any' => ['type' => 'array', 'items' => [], 'maxItems' => 0, 'uniqueItems' => false],
                'gaps' => ['enum' => array_filter([0, 'only'])],
                'numbered' => ['properties' => [['const' => 'zero']], 'required' => [0], 'type' => 'object'],
                'case' => ['const' => \Talario\DType::Int64],
            ],
            'required' => ['empty', 'any', 'gaps', 'numbered', 'case'],
        ];
        $expected = ['empty' => [], 'any' => [], 'gaps' => 'only', 'numbered' => ['zero'], 'case' => 'int64'];
        foreach ([$schema, (object) $schema, "\u{FEFF}" . json_encode($schema, JSON_PRETTY_PRINT)] as $form) {
            self::assertSame($expected, $chat->generateJson(new \ArrayIterator(self::HELLO), $form));
        }
    }

    public function testTheRepositorysSettingsCannotBreakTheJson(): void
    {
        $settings = ['stop_strings' => ['a'], 'no_repeat_ngram_size' => 1, 'min_new_tokens' => 99, 'num_beams' => 2];
        $chat = TextGenerator::load($this->copy('gpt2', $settings, 'generation_config.json'));
        $schema = ['const' => ['a', 'a', 'é']];
        $pieces = $chat->stream('PHP is', schema: $schema);
        $text = implode('', preg_grep('//u', [...$pieces]));
        self::assertSame([['a', 'a', 'é'], $text], [json_decode($text), $pieces->getReturn()->text]);
        $needed = $pieces->getReturn()->newTokens;
        self::assertSame(['a', 'a', 'é'], $chat->generateJson('PHP is', $schema, maxNewTokens: $needed));
        $short = static fn() => $chat->generateJson('PHP is', $schema, maxNewTokens: $needed - 1);
        self::assertThrows(ArgumentException::class, 'raise maxNewTokens', $short);
        $full = static fn() => $chat->generateJson(str_repeat('~', 157), $schema);
        self::assertThrows(ArgumentException::class, 'context is full', $full);
    }

    public function testWhatCannotBeEnforcedIsNamed(): void
    {
        $chat = TextGenerator::load(self::MODEL);
        $with = static fn(mixed $own) => ['properties' => ['a' => $own], 'required' => ['a'], 'type' => 'object'];
        $faults = [
            '#/properties/a/uniqueItems in the schema is not a keyword' => $with(['uniqueItems' => true]),
            '#/properties/a/minlength' => $with(['minlength' => 3]),
            '#/properties/a/not' => $with(['not' => []]),
            "#/properties/a in the schema must be a schema, not 'string'" => $with('string'),
            '#/properties/a/required' => $with(['required' => true]),
            '#/properties/a/minProperties' => $with(['minProperties' => 2]),
            '#/properties/a/enum in the schema has a number' => $with(['enum' => [2 ** 53 + 1]]),
            '#/properties/a/minimum' => $with(['minimum' => 1e30]),
            '#/properties/a/maximum' => $with(['maximum' => '5']),
            'must point into this schema' => $with(['$ref' => 'address.json']),
            "'address' not found" => $with(['$ref' => '#/address']),
            'Unknown format: colour' => $with(['type' => 'string', 'format' => 'colour']),
            'Invalid type: int' => $with(['type' => 'int']),
            'look-around' => $with(['type' => 'string', 'pattern' => '^(?!a)']),
            'use anyOf' => $with(['oneOf' => [['type' => 'integer'], ['type' => 'number']]]),
            "property 'a' is unsatisfiable" => $with(['type' => 'string', 'minLength' => 3, 'maxLength' => 2]),
            'must allow an object or an array' => ['type' => 'string'],
            'cannot be read as JSON' => '{"type": ',
            '5000 subschemas' => ['prefixItems' => array_fill(0, 5000, true)],
        ];
        foreach ($faults as $message => $schema) {
            self::assertThrows(ArgumentException::class, $message, static fn() => $chat->generateJson('a', $schema));
        }
        $t5 = TextGenerator::load(self::TINY . '/../text-models/t5');
        self::assertThrows(ArgumentException::class, 'every byte', static fn() => $t5->generateJson('a', []));
        self::assertThrows(
            ArgumentException::class,
            'stop string',
            static fn() => $chat->complete('a', schema: [], stop: '}'),
        );
        self::assertThrows(
            ArgumentException::class,
            'numBeams',
            static fn() => $chat->stream('a', numBeams: 2, schema: []),
        );
    }

    public function testASchemaThatWouldTakeTooLongToCompileIsRefusedAtOnce(): void
    {
        $names = static fn(int $count) => array_map(static fn($at) => "p{$at}", range(1, $count));
        $link = static fn($at) => ['type' => 'object', '$ref' => '#/$defs/' . ($at + 1)];
        $doubling = array_map(static fn($at) => ['properties' => ['a' => $link($at), 'b' => $link($at)]], range(0, 40));
        $schemas = [
            ['required' => $names(90_000)],
            ['const' => array_fill_keys($names(9000), 1)],
            ['properties' => array_fill_keys($names(1000), true), 'minProperties' => 1],
            ['$ref' => '#/$defs/0', '$defs' => [...$doubling, []]],
            ['anyOf' => array_fill(0, 2000, ['minItems' => 1]), 'items' => ['enum' => $names(9000)]],
        ];
        $chat = TextGenerator::load(self::MODEL);
        foreach ($schemas as $schema) {
            self::assertThrows(
                ArgumentException::class,
                'too large to enforce',
                static fn() => $chat->generateJson('a', $schema),
            );
        }
        $large = ['type' => 'string', 'enum' => $names(5000), 'maxLength' => PHP_INT_MAX];
        self::assertTrue(self::takes(['items' => $large], '["p4999"]'));
    }

    public function testALongChainOfReferencesDoesNotOverflowAFibersStack(): void
    {
        $links = array_map(static fn($at) => ['$ref' => '#/$defs/' . ($at + 1)], range(0, 4000));
        $schema = ['$ref' => '#/$defs/0', '$defs' => [...$links, ['const' => [1]]]];
        $fiber = new Fiber(static fn() => TextGenerator::load(self::MODEL)->generateJson('a', [
            'items' => ['$ref' => '#/$defs/0'],
            'minItems' => 1,
            'maxItems' => 1,
            'type' => 'array',
            '$defs' => $schema['$defs'],
        ]));
        $fiber->start();
        self::assertSame([[1]], $fiber->getReturn());
    }
}
