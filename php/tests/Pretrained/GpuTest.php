<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Dataset;
use Talario\Engine;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\Pretrained\QuestionAnswerer;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\TokenClassifier;
use Talario\Pretrained\ZeroShotClassifier;

/** Published models give the CPU's results on Vulkan. */
final class GpuTest extends PublishedCase
{
    public static function runs(): iterable
    {
        $texts = self::recorded('texts');
        $tasks = [
            'embed' => static fn($name) => Embedder::load($name)->embed($texts)->toArray(),
            'rank' => static fn($name) => Reranker::load($name)->rank('cat', $texts),
            'label' => static fn($name) => TextClassifier::load($name)->predictProba($texts),
            'see' => static fn($name) => ImageClassifier::load($name)->predictProba(self::images()),
            'generate' => static function ($name) {
                $generator = TextGenerator::load($name);
                return [$generator->generate('PHP is', 8), $generator->generate('PHP is', 8, topP: 0.9, seed: 1)];
            },
        ];
        foreach ($tasks as $task => $run) {
            foreach (array_keys(self::cases($task)) as $name) {
                yield basename($name) => [static fn() => $run($name)];
            }
        }
    }

    public static function tunings(): array
    {
        $rows = Dataset::fromRows([['text' => 'a cat', 'is' => 'a'], ['text' => 'the dog', 'is' => 'b']], label: 'is');
        $talk = [['role' => 'user', 'content' => 'a'], ['role' => 'assistant', 'content' => 'b']];
        $tagged = [['text' => 'a cat', 'entities' => 'O B-NEW']];
        return [
            'text' => [TextClassifier::class, 'distilbert', $rows, static fn($model) => $model->predictProba(['cat'])],
            'tokens' => [
                TokenClassifier::class,
                '../text-models/bert-entities',
                $tagged,
                static fn($model) => $model->predict(['cat']),
            ],
            'chat' => [TextGenerator::class, '../chat/model', [$talk], static fn($model) => $model->generate('a', 2)],
        ];
    }

    /** @dataProvider tunings */
    public function testAModelIsFineTunedWhereItsWeightsAre(
        string $class,
        string $name,
        mixed $data,
        callable $use,
    ): void {
        $results = [];
        foreach (['cpu', self::vulkan()['id']] as $default) {
            Engine::setDefaultDevice('cpu');
            Engine::manualSeed(1);
            $model = $class::load(self::TINY . "/{$name}");
            Engine::setDefaultDevice($default);
            $results[] = [$model->fineTune($data, epochs: 2, validation: $data)->column('val_loss'), $use($model)];
            self::assertSame($default, Engine::defaultDevice());
        }
        self::assertSame($results[0], $results[1]);
    }

    public function testAModelRunsWhereItsWeightsAre(): void
    {
        $uses = [
            'embedder' => [Embedder::class, static fn($model) => $model->embed(['a', 'b c'])->toArray()],
            'reranker' => [Reranker::class, static fn($model) => $model->rank('a', ['b', 'c d'])],
            '../media/clip' => [ImageEmbedder::class, static fn($model) => $model->embedText('a')->toArray()],
            '../text-models/bert-answers' => [QuestionAnswerer::class, static fn($model) => $model->answer('a', 'b c')],
            '../text-models/bart-inference' => [
                ZeroShotClassifier::class,
                static fn($model) => $model->predictProba(['a'], ['b', 'c']),
            ],
            '../text-models/t5' => [TextGenerator::class, static fn($model) => $model->generate('a', 3)],
        ];
        foreach ($uses as $name => [$class, $use]) {
            Engine::setDefaultDevice('cpu');
            $model = $class::load(self::TINY . "/{$name}");
            $expected = $use($model);
            Engine::setDefaultDevice(self::vulkan()['id']);
            self::assertSame($expected, $use($model), $name);
        }
    }

    /** @dataProvider runs */
    public function testAGpuGivesTheSameBits(callable $run): void
    {
        [$device, $expected] = [self::vulkan(), $run()];
        Engine::setDefaultDevice($device['id']);
        $device['exact'] ? self::assertSame($expected, $run()) : self::assertEqualsWithDelta($expected, $run(), 1e-4);
    }
}
