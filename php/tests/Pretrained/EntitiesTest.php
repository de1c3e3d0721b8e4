<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use ArrayIterator;
use Talario\Dataset;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\Text\Entities;
use Talario\ModelStore;
use Talario\Pretrained\TokenClassifier;

/**
 * Token classification: offsets, windows, fine-tuning and scores.
 *
 * @mago-expect lint:kan-defect Each test loops over its cases.
 */
final class EntitiesTest extends PublishedCase
{
    private const MODELS = __DIR__ . '/../fixtures/text-models';

    /** Sentences in which each animal is an entity, and so is each 'good day'. */
    private static function examples(int $count, int $words): array
    {
        $kinds = ['cat' => 'PET', 'dog' => 'PET', '猫' => 'PET', 'good day' => 'WISH'];
        $choices = [...array_keys($kinds), 'the', 'sat', 'on', 'café', 'mat', '🙂'];
        for ($examples = []; count($examples) < $count; $examples[] = ['text' => $text, 'entities' => $entities]) {
            for ([$text, $entities, $at] = ['', [], 0]; $at < $words; $at++) {
                $word = $choices[mt_rand(0, count($choices) - 1)];
                $span = ['text' => $word, 'start' => strlen($text), 'end' => strlen($text . $word)];
                $entities = [
                    ...$entities,
                    ...(array_key_exists($word, $kinds) ? [['label' => $kinds[$word]] + $span] : []),
                ];
                $text .= "{$word} ";
            }
        }
        return $examples;
    }

    public function testFineTuningLearnsEntitiesThatAreThenFoundInATextOfManyWindows(): void
    {
        mt_srand(1);
        Engine::manualSeed(1);
        $classifier = TokenClassifier::load($this->copy('../text-models/bert-entities', ['hidden_dropout_prob' => 0]));
        [$examples, $long] = [self::examples(24, 90), self::examples(1, 1500)];
        $rows = array_map(static fn($one) => [
            'text' => $one['text'],
            'spans' => json_encode($one['entities']),
        ], $examples);
        $data = Dataset::fromRows($rows, label: 'spans');
        self::assertSame(0.0, $classifier->score($data));

        $history = $classifier->fineTune($data, epochs: 25, lr: 1e-2, validation: self::examples(2, 20));
        self::assertSame(['B-PET', 'B-WISH', 'I-PET', 'I-WISH', 'O'], $classifier->classes());
        self::assertCount(25, $history);
        self::assertSame([1.0, 1.0], [$classifier->score($data), $classifier->score($long)]);
        [$found] = $classifier->predict([$long[0]['text']]);
        self::assertSame($long[0]['entities'], array_map(static fn($one) => array_slice($one, 0, 4), $found));

        // One of two true entities is found, and so is a false one.
        $half = [['text' => 'cat on mat dog', 'entities' => 'B-PET O B-PET O']];
        self::assertSame(0.5, $classifier->score($half));

        $expected = $classifier->predict($data);
        $classifier->save($this->dir);
        self::assertTrue($expected === TokenClassifier::load($this->dir)->predict($data));
        ModelStore::save($classifier, $this->dir);
        self::assertTrue($expected === ModelStore::load($this->dir)->predict($data));
        self::assertTrue($expected === TokenClassifier::load($this->dir)->predict($data));
    }

    public function testKnownTypesKeepTheHead(): void
    {
        $classifier = TokenClassifier::load(self::MODELS . '/roberta-entities');
        $data = Dataset::fromRows([['text' => 'the cat sat', 'tags' => 'O S-PER U-LOC']], label: 'tags');
        self::assertSame([[-100, 0, 1, 3, -100]], $classifier->dataset($data)->labels()->toArray());
        foreach ([
            ['O', 'S-PER', 'U-LOC'],
            new ArrayIterator(['O', 'B-PER', 'I-LOC']),
            '["O", "I-PER", "B-LOC"]',
        ] as $tags) {
            $labels = $classifier->dataset([['text' => 'the cat sat', 'entities' => $tags]])->labels();
            self::assertSame([[-100, 0, 1, 3, -100]], $labels->toArray());
        }
        $classifier->fineTune($data, epochs: 1);
        self::assertSame(['O', 'B-PER', 'I-PER', 'B-LOC', 'I-LOC'], $classifier->classes());
    }

    public function testOffsetsAreWholeCharactersInOrderWhateverTheBatch(): void
    {
        $texts = [
            'a' => "\u{3000}Zoe\u{0308} 👩‍👩‍👧 東京都, İstanbul\r\nﬁn\u{00A0}",
            'b' => '',
            7 => " \n",
            'c' => str_repeat('猫🙂é cat ', 2500),
        ];
        foreach (['bert-entities', 'roberta-entities', 'modernbert-entities'] as $name) {
            $classifier = TokenClassifier::load(self::MODELS . "/{$name}");
            $all = $classifier->predict(new ArrayIterator($texts));
            self::assertSame([array_keys($texts), [], []], [array_keys($all), $all['b'], $all[7]]);
            self::assertSame($all['a'], $classifier->predict([$texts['a']], batchSize: 1)[0], $name);
            self::assertGreaterThan(0.99 * strlen($texts['c']), end($all['c'])['end'], $name);
            foreach (['a', 'c'] as $key) {
                [$end, $faults] = [0, []];
                foreach ($all[$key] as $one) {
                    $isRight =
                        $one['start'] >= $end
                        && $one['text'] === substr($texts[$key], $one['start'], $one['end'] - $one['start']);
                    [$end, $faults] = [
                        $one['end'],
                        $isRight && preg_match('/^\S(.*\S)?$/Dsu', $one['text']) ? $faults : [$one],
                    ];
                }
                self::assertSame([], $faults, $name);
            }
        }
    }

    public function testManyLongTextsNeedNoMoreMemoryThanAFew(): void
    {
        $code = '$tagger = Talario\Pretrained\TokenClassifier::load(getenv("MODEL"));
            $head = $tagger->module()->head->requiresGrad_(false);
            $head->bias[0] = 100.0;
            echo count($tagger->predict(array_fill(0, 500, str_repeat("the cat sat ", 200))), COUNT_RECURSIVE);';
        self::assertSame(
            [0, '500'],
            self::script($code, ['-d', 'memory_limit=64M'], ['MODEL' => self::MODELS . '/bert-entities']),
        );
    }

    public function testTagsAreJoinedByTheirPrefixes(): void
    {
        $tags = ['B-A', 'I-A', 'B-A', 'I-B', 'E-B', 'I-B', 'O', 'S-A', 'U-A', 'X-RAY', 'X-RAY'];
        $units = array_map(static fn($tag, $at) => [$tag, $at, $at + 1, $at / 2], $tags, array_keys($tags));
        $entities = Entities::join('abcdefghijk', $units);
        self::assertSame(
            ['ab' => 'A', 'c' => 'A', 'de' => 'B', 'f' => 'B', 'h' => 'A', 'i' => 'A', 'jk' => 'X-RAY'],
            array_column($entities, 'label', 'text'),
        );
        self::assertSame(0.25, $entities[0]['score']);
    }

    public function testOffsetsThatCountedACellsPaddingAreRefusedInAnyScript(): void
    {
        $classifier = TokenClassifier::load(self::MODELS . '/bert-entities');
        $cases = [
            ['   ', '我在', '北京', '工作'],
            ['  ',  'زرت ', 'دمشق', ' أمس'],
            ['   ', '',     'राम',  ' घर गया'],
            [' ',   'to ',  'B',    ' c'],
        ];
        foreach ($cases as [$padding, $before, $name, $after]) {
            $entity = static fn($lead) => ['label' => 'NEW', 'start' => strlen($lead), 'end' => strlen($lead . $name)];
            $rows = static fn($entity) => [[
                'text' => $padding . $before . $name . $after,
                'entities' => json_encode([$entity]),
            ]];
            $shifted = Dataset::fromRows($rows($entity($padding . $before)), label: 'entities');
            self::assertThrows(
                ArgumentException::class,
                'offsets count bytes',
                static fn() => $classifier->score($shifted),
            );
            $right = Dataset::fromRows($rows($entity($before) + ['text' => $name]), label: 'entities');
            self::assertSame([0.0, 0.0], [
                $classifier->score($right),
                $classifier->score($rows($entity($padding . $before))),
            ]);
        }
    }

    public function testOffsetsThatMayCountCharactersAreRefusedUntilAnEntitySettlesIt(): void
    {
        $classifier = TokenClassifier::load(self::MODELS . '/bert-entities');
        $example = static fn($text, $start, $end, $more = []) => [
            'text' => $text,
            'entities' => [['label' => 'NEW', 'start' => $start, 'end' => $end] + $more],
        ];
        $plain = $example('the cat', 4, 7);
        $cases = [
            ['éééé met Ann',           9, 12, 'met', 'Ann'],
            ['🙂🙂 met Ann',           9, 12, 'met', 'Ann'],
            ['我在北京的一家公司工作', 6, 9,  '北',  '家公司'],
        ];
        foreach ($cases as [$text, $start, $end, $inBytes, $inCharacters]) {
            $examples = [$plain, $example($text, $start, $end)];
            self::assertThrows(
                ArgumentException::class,
                "example '1' is '{$inBytes}' in bytes, but '{$inCharacters}' in characters",
                static fn() => $classifier->fineTune($examples),
            );
        }
        $doubtful = $example('éééé met Ann', 9, 12);
        $settled = [
            [$example('éééé met Ann', 9, 12, ['text' => 'met'])],
            [$doubtful, $example('Zoë met Ann today', 9, 12)],
            [$doubtful, $example('Zoë', 0, 4)],
            [$example('Ann met Zoë', 0, 3), ['text' => 'é b', 'entities' => 'O B-NEW']],
        ];
        foreach ($settled as $examples) {
            self::assertSame(0.0, $classifier->score($examples));
        }
    }

    public function testABadAnnotationIsRefusedAndTheModelStaysAsItWas(): void
    {
        $classifier = TokenClassifier::load(self::MODELS . '/bert-entities');
        $before = $classifier->predict(['the cat']);
        $span = static fn($start, $end, $more = []) => ['label' => 'NEW', 'start' => $start, 'end' => $end] + $more;
        $faults = [
            "example '1' has 2 words and 1 tags" => 'B-NEW',
            'are numbers' => '0 1',
            'is from 0 to 4, which is not whole characters' => [$span(0, 4)],
            'is from 6 to 99' => [$span(6, 99)],
            "which is not 'cat'; offsets count bytes" => [$span(5, 8, ['text' => 'cat'])],
            "is 'at', which splits a word" => [$span(7, 9)],
            'overlap at byte 2' => [$span(2, 9, ['text' => 'fé cat']), $span(0, 5)],
            'must be of type int, not string' => [$span('0', 5)],
            'is not JSON' => '[{',
        ];
        foreach ($faults as $message => $entities) {
            $examples = [['text' => 'dog', 'entities' => 'B-NEW'], ['text' => 'café cat', 'entities' => $entities]];
            self::assertThrows(ArgumentException::class, $message, static fn() => $classifier->fineTune($examples));
        }
        $unknown = [['text' => 'cat', 'entities' => 'B-OTHER']];
        $calls = [
            "no tag for the entity type 'OTHER'" => static fn() => $classifier->fineTune(
                [$examples[0]],
                validation: $unknown,
            ),
            'the samples to validate on' => static fn() => $classifier->fineTune([$examples[0]], validation: []),
            'the rows must be 1 or more' => static fn() => $classifier->fineTune([]),
            "text 'b' is not UTF-8" => static fn() => $classifier->predict(['a' => 'cat', 'b' => "\xff"]),
            'aggregationStrategy must be one of' => static fn() => $classifier->predict(
                ['a'],
                aggregationStrategy: 'x',
            ),
            'published without labels' => static fn() => TokenClassifier::load(self::TINY . '/embedder')->predict([
                'a',
            ]),
        ];
        foreach ($calls as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, $call);
        }
        self::assertSame($before, $classifier->predict(['the cat']));
    }
}
