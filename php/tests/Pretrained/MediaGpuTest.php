<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Dataset;
use Talario\Engine;
use Talario\Internal\Pretrained\Family;
use Talario\Internal\Pretrained\Repository;
use Talario\Internal\Pretrained\Speech\AudioEncoder;
use Talario\Internal\Pretrained\Speech\Families\Whisper;
use Talario\Internal\Pretrained\Speech\FeatureExtractor;
use Talario\Internal\Pretrained\Speech\Spectrogram;
use Talario\Internal\Pretrained\Text\DecodingContext;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\Internal\Support\MediaFile;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\Pretrained\Transcriber;
use Talario\Search\Index;

/** Images, speech and search give the CPU's bits on an exact Vulkan device. */
final class MediaGpuTest extends MediaCase
{
    public static function runs(): iterable
    {
        foreach (self::models('embed') as $short => [$name]) {
            yield "embed {$short}" => [static fn() => ImageEmbedder::load($name)->embed(self::pictures())->toArray()];
        }
        foreach (self::models('classify') as $short => [$name]) {
            yield "classify {$short}" => [static fn() => ImageClassifier::load($name)->predictProba(self::pictures())];
        }
        foreach (self::models('transcribe') as $short => [$name]) {
            $audio = $short === 'whisper' ? self::wav(self::buzz(40_000)) : self::MEDIA . '/recordings/speech.mp3';
            yield "logits {$short}" => [static fn() => Repository::load($name, null, self::logits($audio))];
            yield "transcribe {$short}" => [static function () use ($name, $audio) {
                $transcriber = Transcriber::load($name);
                return [$transcriber->segments($audio), $transcriber->transcribe($audio, numBeams: 2)];
            }];
        }
        yield 'caption' => [
            static fn() => ImageEmbedder::load(self::MEDIA . '/clip')->predictProba(self::pictures(), ['cat', 'dog']),
        ];
        yield 'fine-tune' => [static function () {
            Engine::manualSeed(1);
            $rows = array_map(static fn($path, $label) => compact('path', 'label'), self::pictures(), [0, 1, 0, 1]);
            $classifier = ImageClassifier::load(self::MEDIA . '/dinov2');
            $classifier->fineTune(Dataset::fromRows($rows, 'label'), epochs: 2, lr: 0.01);
            return $classifier->predictProba(self::pictures());
        }];
        yield 'search' => [static function () {
            $index = new Index(Embedder::load(self::TINY . '/embedder'), chunkSize: 8);
            $index->putMany(self::recorded('texts'), [0 => ['tag' => 'a'], 3 => ['tag' => 'a']])->remove(2);
            $copy = ModelStore::fromString(ModelStore::toString($index));
            return [$index->search('a cat'), $copy->search('a cat', where: ['tag' => 'a'])];
        }];
    }

    /** @dataProvider runs */
    public function testAGpuGivesTheSameBits(callable $run): void
    {
        [$device, $expected] = [self::vulkan(), $run()];
        self::assertNotEmpty($expected[0]);
        Engine::setDefaultDevice($device['id']);
        $device['exact'] ? self::assertSame($expected, $run()) : self::assertEqualsWithDelta($expected, $run(), 1e-3);
    }

    /** The same tokens could come from other bits, so the scores of the first one are compared too. */
    private static function logits(string $audio): \Closure
    {
        return static function (Repository $repository) use ($audio) {
            $family = Family::find($repository, ['whisper' => Whisper::class]);
            $spectrogram = new Spectrogram(new MediaFile($audio, ''), new FeatureExtractor($repository, $family->spec));
            $encoder = (new AudioEncoder($family->spec, $family->loader()->within('encoder')))->eval();
            $decoder = (new TransformerModel($family->spec->decoder, $family->loader()))->eval();
            $context = new DecodingContext($decoder, $encoder->forward($spectrogram->features(0)));
            return [$context->start([[1, 2]])->toArray(), $context->step([3], [0])->toArray()];
        };
    }
}
