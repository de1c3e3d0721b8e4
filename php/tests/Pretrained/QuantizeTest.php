<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Dataset;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\ModelStore;
use Talario\NN\Functional as F;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\SafeTensorsIO;
use Talario\Tensor;

/** `quantize:` rounds a model's matrices as they are read. */
final class QuantizeTest extends PublishedCase
{
    private const TEXTS = ['the cat sat on the mat', 'bad dog'];

    public static function generators(): array
    {
        return [
            'Qwen 2 in 8 bits' => ['../text-models/qwen2', DType::BFloat16, 'q8', 0.995, 0.6],
            'Qwen 2 in 4 bits' => ['../text-models/qwen2', DType::Float16, 'q4', 0.85, 0.4],
            'GPT-2, which is transposed' => ['gpt2', DType::Float32, 'q8', 0.995, 0.35],
        ];
    }

    /** @dataProvider generators */
    public function testAGeneratorIsSmallerAndClose(
        string $name,
        DType $dtype,
        string $quantize,
        float $cosine,
        float $share,
    ): void {
        $dir = $this->widened($name, $dtype);
        $logits = self::textLogits($dir, self::TEXTS[0], $quantize);
        self::assertGreaterThan(
            $cosine,
            F::cosineSimilarity(self::textLogits($dir, self::TEXTS[0]), $logits)->min()->item(),
        );
        // From the second load on, the tensors come from the worker's cache.
        self::assertSame($logits->toBytes(), self::textLogits($dir, self::TEXTS[0], $quantize)->toBytes());

        $code = '$model = Talario\Pretrained\TextGenerator::load($argv[1], quantize: $argv[2]); Engine::synchronize();';
        $code = strtr($code, ['$argv[1]' => var_export($dir, true), '$argv[2]' => "'{$quantize}'"]);
        [, $used] = self::script("{$code} echo Engine::stats()['usedBytes'];");
        self::assertIsNumeric($used);
        self::assertLessThan($share * filesize("{$dir}/model.safetensors"), (int) $used);
    }

    public function testAnEmbedderIsCloseAndIsStoredAsItIs(): void
    {
        [$floats, $blocks] = [Embedder::load($dir = $this->widened('embedder')), Embedder::load($dir, quantize: 'q8')];
        [$exact, $rounded] = [$floats->embed(self::TEXTS), $blocks->embed(self::TEXTS)];
        self::assertNotSame($exact->toBytes(), $rounded->toBytes());
        self::assertGreaterThan(0.9995, F::cosineSimilarity($exact, $rounded)->min()->item());
        foreach ([...$this->copies($blocks), Embedder::load($dir)] as $copy) {
            self::assertSame($rounded->toBytes(), $copy->embed(self::TEXTS)->toBytes());
        }
        ModelStore::save($floats, $dir);
        self::assertSame($rounded->toBytes(), Embedder::load($dir, quantize: 'q8')->embed(self::TEXTS)->toBytes());
    }

    public function testAStoredEmbedderGivesItsRecordedVector(): void
    {
        $folder = __DIR__ . '/../fixtures/saved-models/pretrained-3-embedder';
        $expected = json_decode(file_get_contents("{$folder}/expected.json"));
        self::assertEqualsWithDelta($expected, ModelStore::load($folder)->embed(self::TEXTS[0])->toArray(), 0.01);
    }

    public function testMiniLmIsCloseAndItsBlocksAreSharedFromTheSecondLoad(): void
    {
        $name = 'sentence-transformers/all-MiniLM-L6-v2';
        $rounded = Embedder::load($name, quantize: 'q8')->embed(self::TEXTS);
        self::assertGreaterThan(
            0.995,
            F::cosineSimilarity(Embedder::load($name)->embed(self::TEXTS), $rounded)->min()->item(),
        );
        $used = Engine::stats()['usedBytes'];
        $kept = Embedder::load($name, quantize: 'q8');
        self::assertLessThan($used + 1_000_000, Engine::stats()['usedBytes']);
        self::assertSame($rounded->toBytes(), $kept->embed(self::TEXTS)->toBytes());
    }

    public function testAClassifierPredictsButIsNeitherTrainedNorExported(): void
    {
        $classifier = TextClassifier::load($dir = $this->widened('reranker'), quantize: 'q8');
        $scores = $classifier->predictProba(self::TEXTS);
        self::assertEqualsWithDelta(TextClassifier::load($dir)->predictProba(self::TEXTS), $scores, 0.01);
        self::assertEqualsWithDelta(
            Reranker::load($dir)->rank('cat', self::TEXTS),
            Reranker::load($dir, quantize: 'q8')->rank('cat', self::TEXTS),
            0.01,
        );
        $data = Dataset::fromRows([['text' => 'cat', 'pet' => 'a'], ['text' => 'dog', 'pet' => 'b']], label: 'pet');
        self::assertThrows(
            ArgumentException::class,
            'fineTune: the model is quantised',
            static fn() => $classifier->fineTune($data),
        );
        self::assertThrows(ArgumentException::class, 'module: the model is quantised', $classifier->module(...));
        self::assertThrows(ArgumentException::class, 'ModelStore::save() can', static fn() => $classifier->save($dir));
        foreach ([clone $classifier, ...$this->copies($classifier)] as $copy) {
            self::assertSame($scores, $copy->predictProba(self::TEXTS));
        }
    }

    public function testWhatCannotBeQuantisedIsRefused(): void
    {
        $load = static fn(string $class, string $name, string $quantize) => static fn() => $class::load(
            self::TINY . "/{$name}",
            quantize: $quantize,
        );
        self::assertThrows(
            ArgumentException::class,
            "must be 'q8' or 'q4', not 'Q8_0'",
            $load(TextGenerator::class, 'llama', 'Q8_0'),
        );
        self::assertThrows(
            ArgumentException::class,
            "must be 'q8', not 'q4'",
            $load(Embedder::class, 'embedder', 'q4'),
        );
        self::assertThrows(
            FileException::class,
            "embed_tokens.weight' cannot be quantised",
            $load(TextGenerator::class, 'llama', 'q8'),
        );
        self::assertThrows(
            FileException::class,
            'it is not a transformer',
            $load(ImageClassifier::class, 'resnet', 'q8'),
        );
    }

    /** A tiny model with seeded weights that are four times as wide, so that its rows are whole blocks. */
    private function widened(string $name, DType $dtype = DType::Float32): string
    {
        $config = json_decode(file_get_contents(self::TINY . "/{$name}/config.json"), true);
        $sizes = array_intersect_key($config, array_flip(['hidden_size', 'intermediate_size', 'n_embd']));
        $dir = $this->copy($name, array_map(static fn($size) => 4 * $size, $sizes));
        Engine::manualSeed(1);
        $widen = static function (Tensor $tensor) use ($dtype): Tensor {
            $shape = array_map(static fn($size) => in_array($size, [8, 16, 24, 48, 64], true)
                ? 4 * $size
                : $size, $tensor->shape());
            return Tensor::randn($shape)->mul(0.1)->add($tensor->float()->mean()->round())->to($dtype);
        };
        SafeTensorsIO::save(
            "{$dir}/model.safetensors",
            array_map($widen, SafeTensorsIO::load("{$dir}/model.safetensors")),
        );
        return $dir;
    }
}
