<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;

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

    /** @dataProvider runs */
    public function testAGpuGivesTheSameBits(callable $run): void
    {
        [$device, $expected] = [self::vulkan(), $run()];
        Engine::setDefaultDevice($device['id']);
        $device['exact'] ? self::assertSame($expected, $run()) : self::assertEqualsWithDelta($expected, $run(), 1e-4);
    }
}
