<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use SplFileInfo;
use Talario\Data\Transforms\Resize;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\ImageEmbedder;
use Talario\SafeTensorsIO;

final class VisionTest extends MediaCase
{
    public static function classifiers(): iterable
    {
        return self::models('classify');
    }

    public static function embedders(): iterable
    {
        return self::models('embed');
    }

    /** @dataProvider classifiers */
    public function testProbabilitiesAreThoseOfTransformers(string $name, array $expected): void
    {
        $classifier = ImageClassifier::load($name);
        $classes = $classifier->classes();
        foreach ($classifier->predictProba(self::pictures(), topK: 3) as $at => $chances) {
            $labels = array_map(static fn($place) => $classes[$place], $expected['places'][$at]);
            self::assertSame($labels, array_keys($chances));
            self::assertEqualsWithDelta($expected['chances'][$at], array_values($chances), 2e-5);
        }
    }

    /** @dataProvider embedders */
    public function testEmbeddingsAreThoseOfTransformers(string $name, array $expected): void
    {
        $embedder = ImageEmbedder::load($name);
        $vectors = $embedder->embed(self::pictures());
        self::assertEqualsWithDelta($expected, $vectors[':, :16']->toArray(), 1e-4);
        self::assertSame($vectors[1]->toArray(), $embedder->embed(new SplFileInfo(self::pictures()[1]))->toArray());
        self::assertSame([0, $vectors->size(1)], $embedder->embed([])->shape());
    }

    public function testAResNetsEmbeddingIsWhatItsHeadReads(): void
    {
        [$embedder, $classifier] = [
            ImageEmbedder::load(self::TINY . '/timm'),
            ImageClassifier::load(self::TINY . '/timm'),
        ];
        $best = $classifier->module()->head->forward($embedder->embed(self::pictures()))->softmax(1)->amax(1);
        self::assertSame(array_map(max(...), $classifier->predictProba(self::pictures())), $best->toArray());
        self::assertCount(0, $embedder->embed([]));
    }

    public function testClipComparesTextsWithImages(): void
    {
        [$clip, $expected] = [ImageEmbedder::load(self::MEDIA . '/clip'), self::media('caption')['clip']];
        self::assertEqualsWithDelta($expected['vectors'], $clip->embedText(self::media('captions'))->toArray(), 1e-5);
        self::assertEqualsWithDelta($expected['vectors'][0], $clip->embedText('a cat.')->toArray(), 1e-5);
        $images = array_combine(['a', 'b', 7, 3], self::pictures());
        $chances = array_map(static fn($row) => array_combine(self::media('labels'), $row), $expected['chances']);
        $found = $clip->predictProba(new \ArrayIterator($images), self::media('labels'));
        self::assertEqualsWithDelta(array_combine(array_keys($images), $chances), $found, 2e-5);
        self::assertSame(max($found['a']), reset($found['a']));
        self::assertSame([], $clip->predictProba([], ['cat']));
    }

    public function testOlderClipFilesGiveTheSameVectors(): void
    {
        $config = json_decode(file_get_contents(self::MEDIA . '/clip/config.json'), true);
        $text = ['eos_token_id' => 2, 'is_decoder' => false, 'num_beams' => 1, 'pruned_heads' => []];
        $processor = ['feature_extractor_type' => 'CLIPFeatureExtractor', 'size' => 24, 'crop_size' => 24];
        $older = ImageEmbedder::load($this->edited('../media/clip', [
            'config.json' => ['text_config' => $text + $config['text_config'], 'text_config_dict' => null],
            'preprocessor_config.json' => json_encode($processor),
        ]));
        $captions = $older->embedText(self::media('captions'))->toArray();
        self::assertEqualsWithDelta(self::media('caption')['clip']['vectors'], $captions, 1e-5);
        self::assertEqualsWithDelta(self::media('embed')['clip'], $older->embed(self::pictures())->toArray(), 1e-5);
    }

    public function testResizingGivesPillowsLevels(): void
    {
        foreach (self::media('resized') as [$filter, $size, $hash]) {
            $planes = (new Resize($size, $filter))(self::TINY . '/images/plain.png');
            self::assertSame($hash, md5($planes->toBytes()), $filter);
        }
    }

    /**
     * @testWith ["vit"]
     *           ["dinov2-gated"]
     *           ["clip"]
     */
    public function testEachFamilyIsFineTunedAndSaved(string $name): void
    {
        $labels = ['a', 'b', 'a', 'b'];
        $rows = array_map(static fn($path, $label) => compact('path', 'label'), self::pictures(), $labels);
        [$data, $classifier] = [Dataset::fromRows($rows, 'label'), ImageClassifier::load(self::MEDIA . "/{$name}")];
        $body = ImageEmbedder::load(self::MEDIA . "/{$name}")
            ->embed(self::pictures())
            ->toArray();
        $classifier->fineTune($data, epochs: 40, lr: 0.01);
        self::assertSame([$labels, 1.0], [$classifier->predict($data), $classifier->score($data)]);

        $classifier->save($this->dir);
        // Python would give random weights to a layer whose tensors had another name.
        $names = static fn($dir) => preg_replace(
            '/^(vit|dinov2)\./',
            '',
            array_keys(SafeTensorsIO::load("{$dir}/model.safetensors")),
        );
        $added = array_diff(
            $names($this->dir),
            $names(self::MEDIA . "/{$name}"),
            ['classifier.bias', 'classifier.weight'],
        );
        self::assertSame([], $added);
        self::assertNotEquals($body, ImageEmbedder::load($this->dir)->embed(self::pictures())->toArray());
        foreach ([ImageClassifier::load($this->dir), ...$this->copies($classifier)] as $copy) {
            self::assertSame($classifier->predictProba(self::pictures()), $copy->predictProba(self::pictures()));
        }
    }

    public function testBadInputIsNamed(): void
    {
        [$vit, $clip] = [ImageEmbedder::load(self::MEDIA . '/vit'), ImageEmbedder::load(self::MEDIA . '/clip')];
        $png = file_get_contents(self::pictures()[2]);
        $cases = [
            'no text encoder' => static fn() => $vit->embedText('cat'),
            'have keys' => static fn() => $vit->embed(['a' => $png]),
            "image '1' must be of type string or SplFileInfo, not null" => static fn() => $vit->embed([$png, null]),
            'batchSize' => static fn() => $vit->embed([$png], 0),
            'a label or more' => static fn() => $clip->predictProba([$png], []),
            'hypothesisTemplate' => static fn() => $clip->predictProba([$png], ['cat'], 'a photo'),
            "text '0' is not UTF-8" => static fn() => $clip->embedText(["\xff"]),
            'without labels' => static fn() => ImageClassifier::load(self::MEDIA . '/clip')->predict([$png]),
        ];
        foreach ($cases as $message => $call) {
            self::assertThrows(ArgumentException::class, $message, $call);
        }
        self::assertThrows(
            FileException::class,
            "in image '1'",
            static fn() => $vit->embed([$png, substr($png, 0, 99)]),
        );
        self::assertThrows(FileException::class, 'not a JPEG, PNG or WebP', static fn() => $vit->embed(''));
    }

    public function testOtherFamiliesAndSettingsAreRefusedByName(): void
    {
        $cases = [
            "'swin' in config.json is not supported; it may be resnet or timm_wrapper or vit or dinov2 or clip" => [
                'model_type' => 'swin',
            ],
            'num_channels' => ['num_channels' => 1],
            'num_register_tokens' => ['num_register_tokens' => 4],
            'the image_size in config.json is 32' => ['image_size' => 32],
        ];
        foreach ($cases as $message => $changes) {
            $load = fn() => ImageEmbedder::load($this->copy('../media/vit', $changes));
            self::assertThrows(FileException::class, $message, $load);
        }
    }
}
