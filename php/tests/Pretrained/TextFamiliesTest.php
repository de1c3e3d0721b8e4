<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Dataset;
use Talario\Engine;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\ZeroShotClassifier;

/** Each text family and task gives transformers' results. The real models run with TALARIO_TEST_ALL_MODELS=1. */
final class TextFamiliesTest extends PublishedCase
{
    private const FOLDER = __DIR__ . '/../fixtures/text-models';

    public static function models(): iterable
    {
        $recorded = json_decode(file_get_contents(self::FOLDER . '.json'), true);
        foreach (array_diff_key($recorded, ['inputs' => 0]) as $task => $models) {
            foreach ($models as $name => $expected) {
                $isReal = str_contains($name, '/');
                if (!$isReal || getenv('TALARIO_TEST_ALL_MODELS')) {
                    [$folder, $inputs] = [
                        $isReal ? $name : self::FOLDER . "/{$name}",
                        $recorded['inputs'][$isReal ? 'real' : 'tiny'],
                    ];
                    yield "{$task} {$name}" => [
                        static fn() => self::results($task, $folder, $inputs, $expected),
                        $expected,
                    ];
                }
            }
        }
    }

    /** @dataProvider models */
    public function testItAgreesWithTransformers(callable $run, array $expected): void
    {
        self::assertEqualsWithDelta($expected, $run(), 1e-4);
    }

    /** @dataProvider models */
    public function testAGpuGivesTheSameBits(callable $run): void
    {
        [$device, $expected] = [self::vulkan(), $run()];
        Engine::setDefaultDevice($device['id']);
        $device['exact'] ? self::assertSame($expected, $run()) : self::assertEqualsWithDelta($expected, $run(), 1e-4);
    }

    public function testAGpuFineTunesToTheSameBits(): void
    {
        $rows = [
            ['text' => 'the cat sat', 'tags' => 'O B-PET O'],
            ['text' => 'a bad dog barks', 'tags' => 'O B-PET I-PET O'],
        ];
        $data = Dataset::fromRows($rows, label: 'tags');
        $run = static function () use ($data): array {
            Engine::manualSeed(1);
            $tagger = TokenClassifier::load(self::FOLDER . '/mpnet-embedder');
            $tagger->fineTune($data, epochs: 2, lr: 1e-2);
            return array_map(static fn($weight) => $weight->toArray(), $tagger->module()->parameters());
        };
        [$device, $expected] = [self::vulkan(), $run()];
        Engine::setDefaultDevice($device['id']);
        $device['exact'] ? self::assertSame($expected, $run()) : self::assertEqualsWithDelta($expected, $run(), 0.05);
    }

    public static function otherSettings(): array
    {
        $rope = static fn($base) => ['rope_type' => 'default', 'rope_theta' => $base];
        $modern = array_fill_keys(['global_attn_every_n_layers', 'global_rope_theta', 'local_rope_theta'], null)
        + [
            'layer_types' => ['full_attention', 'sliding_attention', 'full_attention'],
            'rope_parameters' => ['full_attention' => $rope(160_000), 'sliding_attention' => $rope(10_000)],
        ];
        $search = [
            'num_beams' => 4,
            'length_penalty' => 2,
            'early_stopping' => true,
            'min_length' => 6,
            'no_repeat_ngram_size' => 3,
        ];
        $early = $search + ['force_bos_token_to_be_generated' => true];
        $gemma = array_fill_keys(['rope_theta', 'rope_local_base_freq', 'rope_scaling'], null)
        + [
            'rope_parameters' => [
                'full_attention' => ['rope_type' => 'linear', 'factor' => 8] + $rope(500),
                'sliding_attention' => $rope(20),
            ],
        ];
        return [
            'Gemma 3 in transformers 5' => ['generate', 'gemma3-text', ['config.json' => $gemma]],
            'Gemma 3 before layer_types' => [
                'generate',
                'gemma3-text',
                ['config.json' => ['layer_types' => null, 'sliding_window_pattern' => 2]],
            ],
            'Qwen 2 before layer_types' => ['generate', 'qwen2', ['config.json' => ['layer_types' => null]]],
            'ModernBERT in transformers 5' => ['embed', 'modernbert-entities', ['config.json' => $modern]],
            'Flan-T5 in transformers 5' => [
                'generate',
                'flan-t5',
                ['config.json' => ['tie_word_embeddings' => true, 'scale_decoder_outputs' => false]],
            ],
            'BART in transformers 3' => [
                'generate',
                'bart',
                ['config.json' => $early, 'generation_config.json' => null],
            ],
        ];
    }

    /** @dataProvider otherSettings */
    public function testOtherVersionsWriteTheSameSettingsDifferently(string $task, string $name, array $edits): void
    {
        $recorded = json_decode(file_get_contents(self::FOLDER . '.json'), true);
        [$folder, $expected] = [$this->edited("../text-models/{$name}", $edits), $recorded[$task][$name]];
        self::assertEqualsWithDelta(
            $expected,
            self::results($task, $folder, $recorded['inputs']['tiny'], $expected),
            1e-4,
        );
    }

    public function testStoredModelsGiveTheirRecordedResults(): void
    {
        $recorded = json_decode(file_get_contents(self::FOLDER . '.json'), true);
        $names = [
            'entities' => 'bert-entities',
            'answers' => 'bert-answers',
            'zero_shot' => 'xlm-roberta-inference',
            'embed' => 'mpnet-embedder',
        ];
        foreach ($names as $task => $name) {
            [$folder, $expected] = [
                __DIR__ . "/../fixtures/saved-models/pretrained-2-{$name}",
                $recorded[$task][$name],
            ];
            self::assertEqualsWithDelta(
                $expected,
                self::results($task, $folder, $recorded['inputs']['tiny'], $expected),
                1e-4,
                $name,
            );
        }
    }

    /** In the form of the recording. */
    private static function results(string $task, string $name, array $inputs, array $expected): array
    {
        return match ($task) {
            'embed' => Embedder::load($name)->embed($inputs['texts'])[':, :24']->toArray(),
            'label' => self::labels(TextClassifier::load($name), $inputs['texts']),
            'entities' => self::entities(TokenClassifier::load($name), $inputs['entities'], array_keys($expected)),
            'answers' => self::answers(QuestionAnswerer::load($name), $inputs['answers']),
            'zero_shot' => self::zeroShot(ZeroShotClassifier::load($name), $inputs),
            'generate' => self::texts(TextGenerator::load($name), $inputs),
        };
    }

    private static function labels(TextClassifier $classifier, array $texts): array
    {
        $inOrder = static fn($row) => array_map(static fn($class) => $row[$class], $classifier->classes());
        return array_map($inOrder, $classifier->predictProba($texts));
    }

    private static function entities(TokenClassifier $classifier, array $texts, array $strategies): array
    {
        $spans = static fn($text, $found) => array_map(static fn($one) => self::span($text, $one, 'text'), $found);
        $find = static fn($way) => array_map($spans, $texts, $classifier->predict($texts, aggregationStrategy: $way));
        return array_combine($strategies, array_map($find, $strategies));
    }

    private static function answers(QuestionAnswerer $model, array $pairs): array
    {
        return array_map(static fn($pair) => [
            self::span($pair[1], $model->answer(...$pair), 'answer'),
            self::span($pair[1], $model->answer(...$pair, maxAnswerLen: 3, handleImpossibleAnswer: true), 'answer'),
        ], $pairs);
    }

    private static function span(string $text, array $found, string $key): array
    {
        self::assertSame($found[$key], substr($text, $found['start'], $found['end'] - $found['start']));
        return array_diff_key($found, [$key => 0]);
    }

    private static function zeroShot(ZeroShotClassifier $classifier, array $inputs): array
    {
        $texts = [$inputs['texts'][0], $inputs['texts'][3]];
        return array_map(static fn($multi) => $classifier->predictProba(
            $texts,
            $inputs['labels'],
            multiLabel: $multi,
        ), [false, true]);
    }

    private static function texts(TextGenerator $generator, array $inputs): array
    {
        $camel = static fn($key) => lcfirst(str_replace('_', '', ucwords($key, '_')));
        $searches = array_map(static fn($one) => array_combine(
            array_map($camel, array_keys($one)),
            $one,
        ), $inputs['searches']);
        $run = static fn($prompt) => array_map(static fn($search) => $generator->generate(
            $prompt,
            ...$search,
        ), $searches);
        return array_map($run, $inputs['prompts']);
    }
}
