<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Tensor;

/** The tiny models and MiniLM give PyTorch's results. */
final class AgreementTest extends PublishedCase
{
    private static function assertLikeliest(array $expected, object $classifier, array $inputs, float $delta): void
    {
        foreach ($classifier->predictProba($inputs) as $at => $chances) {
            $chance = static fn($place) => $chances[$classifier->classes()[$place]];
            self::assertEqualsWithDelta(
                $expected['chances'][$at],
                array_map($chance, $expected['places'][$at]),
                $delta,
                substr($inputs[$at], -40),
            );
        }
        self::assertSame(
            array_map(static fn($places) => $classifier->classes()[$places[0]], $expected['places']),
            $classifier->predict($inputs),
        );
    }

    public function testEmbeddings(): void
    {
        foreach (self::cases('embed') as $name => $expected) {
            $embedder = Embedder::load($name);
            foreach ([1, 2, 32] as $batchSize) {
                self::assertEqualsWithDelta(
                    $expected,
                    $embedder->embed(self::recorded('texts'), $batchSize)->toArray(),
                    1e-5,
                    $name,
                );
            }
        }
    }

    public function testRanks(): void
    {
        foreach (self::cases('rank') as $name => $expected) {
            $ranked = Reranker::load($name)->rank(self::recorded('query'), self::recorded('texts'));
            arsort($expected);
            self::assertSame(array_keys($expected), array_keys($ranked));
            self::assertEqualsWithDelta($expected, $ranked, 1e-4, $name);
        }
    }

    public function testLabelsOfTexts(): void
    {
        foreach (self::cases('label') as $name => $expected) {
            self::assertLikeliest($expected, TextClassifier::load($name), self::recorded('texts'), 1e-5);
        }
    }

    public function testLabelsOfImages(): void
    {
        foreach (self::cases('see') as $name => $expected) {
            $classifier = ImageClassifier::load($name);
            $scores = $classifier->module()(Tensor::arange(3 * 65 * 70)
                ->mul(37)
                ->remainder(256)
                ->reshape([1, 3, 65, 70]));
            self::assertEqualsWithDelta($expected['scores'], $scores['0, :20']->toArray(), 1e-4, $name);
            // Pillow's filters and JPEG decoder round a little differently.
            self::assertLikeliest($expected, $classifier, self::images(), 1e-2);
        }
    }
}
