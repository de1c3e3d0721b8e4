<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\InternalException;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;
use Talario\Profile;
use Talario\SafeTensorsIO;
use Talario\TalarioException;

/** @mago-expect lint:kan-defect Each test loops over its own table of cases. */
final class LoadingTest extends PublishedCase
{
    public function testWhatIsWrongWithARepositoryIsNamed(): void
    {
        $faults = [
            "the model_type 'albert' in config.json is not supported; it may be bert or distilbert" => [
                Embedder::class,
                'embedder',
                ['model_type' => 'albert'],
            ],
            "'bert' in config.json is not supported; it may be bart or gemma3 or gemma3_text or gpt2 or llama" => [
                TextGenerator::class,
                'embedder',
                [],
            ],
            "the architecture 'vit_base' in config.json is not supported" => [
                ImageClassifier::class,
                'timm',
                ['architecture' => 'vit_base'],
            ],
            "stem_type 'deep' in model_args" => [
                ImageClassifier::class,
                'timm',
                ['model_args' => ['stem_type' => 'deep']],
            ],
            'it must be above 0' => [
                TextGenerator::class,
                'llama',
                ['rope_scaling' => ['type' => 'linear', 'factor' => -2]],
            ],
            "the rope_type 'yarn'" => [TextGenerator::class, 'llama', ['rope_scaling' => ['rope_type' => 'yarn']]],
            "no tensor 'bert.encoder.layer.2.attention.self.query.weight'" => [
                Embedder::class,
                'embedder',
                ['num_hidden_layers' => 2_000_000_000],
            ],
            "no tensor 'bert.pooler.dense.weight'" => [Reranker::class, 'embedder', []],
            "'transformer.wpe.weight' is float32 of shape [160, 16], and config.json asks for floats of shape [99, 16]" =>
                [TextGenerator::class, 'gpt2', ['n_positions' => 99]],
            'there is no hidden_size in config.json' => [Embedder::class, 'embedder', ['hidden_size' => null]],
            'n_head in config.json must be of type int, not string' => [
                TextGenerator::class,
                'gpt2',
                ['n_head' => '2'],
            ],
            "the modules ['Dense', 'Pooling'] in modules.json" => [
                Embedder::class,
                'embedder',
                [['type' => 'sentence_transformers.models.Dense']],
                'modules.json',
            ],
            "'../x' is outside it" => [
                TextGenerator::class,
                'llama',
                ['weight_map' => ['a' => '../x']],
                'model.safetensors.index.json',
            ],
            'the tokenizer cannot be used' => [Tokenizer::class, 'gpt2', ['model' => 1], 'tokenizer.json'],
            'neither tokenizer.json nor vocab.txt' => [Tokenizer::class, 'timm', []],
        ];
        foreach ($faults as $message => $fault) {
            self::assertThrows(
                FileException::class,
                $message,
                fn() => $fault[0]::load($this->copy(...array_slice($fault, 1))),
            );
        }
        rename($this->copy('embedder') . '/model.safetensors', "{$this->dir}/pytorch_model.bin");
        self::assertThrows(FileException::class, 'call save_pretrained()', fn() => Embedder::load($this->dir));
    }

    public function testAnySettingGivesAModelOrAnException(): void
    {
        mt_srand(1);
        $uses = [
            'embedder' => static fn($dir) => Embedder::load($dir)->embed(['a cat', '']),
            'distilbert' => static fn($dir) => TextClassifier::load($dir)->predictProba(['a cat']),
            'llama' => static fn($dir) => TextGenerator::load($dir)->generate('a', 2),
            'resnet' => static fn($dir) => ImageClassifier::load($dir)->predict([self::TINY . '/images/grey.png']),
        ];
        $values = [null, 0, -1, 1, 3, PHP_INT_MAX, 1e308, 0.5, 'x', true, [], [1], ['a' => []]];
        foreach (array_merge(...array_fill(0, 60, array_keys($uses))) as $name) {
            $files = glob(self::TINY . "/{$name}/*config.json");
            $file = $files[array_rand($files)];
            $change = [array_rand(json_decode(file_get_contents($file), true)) => $values[array_rand($values)]];
            try {
                self::assertNotNull($uses[$name]($this->copy($name, $change, basename($file))));
            } catch (TalarioException $error) {
                self::assertNotInstanceOf(InternalException::class, $error, json_encode($change));
            }
        }
    }

    public function testFilesSavedOnWindowsAndOlderNamesRead(): void
    {
        $expected = Embedder::load($this->copy('embedder'))->embed('the cat')->toArray();
        foreach (['vocab.txt', 'config.json', 'modules.json'] as $file) {
            file_put_contents(
                "{$this->dir}/{$file}",
                "\u{FEFF}" . str_replace("\n", "\r\n", file_get_contents("{$this->dir}/{$file}")),
            );
        }
        $tensors = SafeTensorsIO::load("{$this->dir}/model.safetensors");
        $older = preg_replace(
            ['/^/', '/Norm.weight/', '/Norm.bias/'],
            ['bert.', 'Norm.gamma', 'Norm.beta'],
            array_keys($tensors),
        );
        SafeTensorsIO::save("{$this->dir}/model.safetensors", array_combine($older, $tensors));
        self::assertSame($expected, Embedder::load($this->dir)->embed('the cat')->toArray());
    }

    public function testLoadingInitialisesNothingAndKeepsWeightsNarrow(): void
    {
        Engine::synchronize();
        [$state, $used] = [Engine::getRngState()->toArray(), Engine::stats()['usedBytes']];
        $profile = Profile::of(static function () use (&$models) {
            $models = TextGenerator::load(self::TINY . '/llama');
            Engine::synchronize();
        });
        $published = array_sum(array_map(filesize(...), glob(self::TINY . '/llama/*.safetensors')));
        self::assertLessThan(1.1 * $published, Engine::stats()['usedBytes'] - $used);
        self::assertStringNotContainsString('uniform', (string) $profile);
        self::assertSame($state, Engine::getRngState()->toArray());
    }

    public function testTokenizersWorkAfterAForkAndCutLongTextsExactly(): void
    {
        $tokenizer = Tokenizer::load(self::TINY . '/embedder');
        foreach ([str_repeat('猫 dogs ', 9999), str_repeat(' ', 99_999) . 'the cat sat on the mat'] as $text) {
            self::assertSame(
                [...array_slice($tokenizer->encode($text), 0, 5), 3],
                $tokenizer->encode($text, maxLength: 6),
            );
        }
        self::assertSame('the dogs', $tokenizer->decode($tokenizer->encode('Thé DOGS'), skipSpecialTokens: true));
        self::assertThrows(
            ArgumentException::class,
            'above 2 tokens',
            static fn() => $tokenizer->encode('a', maxLength: 2),
        );
        $code = '$model = Talario\Pretrained\Embedder::load(getenv("MODEL")); $run = fn() => json_encode($model->embed(array_fill(0, 99, "a cat")));
            $before = $run(); $child = pcntl_fork(); if ($child === 0) { pcntl_alarm(60); exit($run() === $before ? 7 : 1); }
            pcntl_wait($status); echo pcntl_wexitstatus($status);';
        self::assertSame([0, '7'], self::script($code, [], ['MODEL' => self::TINY . '/embedder']));
    }

    public function testAnImageThatWasCutShortIsRefused(): void
    {
        $classifier = ImageClassifier::load(self::TINY . '/timm');
        foreach (['turned.jpg', 'cmyk.jpg', 'progressive.jpg', 'turned.webp', 'plain.png'] as $name) {
            $whole = file_get_contents(self::TINY . "/images/{$name}");
            self::assertSame($classifier->predictProba([$whole]), $classifier->predictProba(["{$whole}\0trailer"]));
            for ($length = 40; $length < (strlen($whole) - 20); $length += 7) {
                $cut = static fn() => $classifier->predict(['a' => substr($whole, 0, $length)]);
                self::assertThrows(FileException::class, 'cut short', $cut);
            }
        }
        $whole = file_get_contents(self::TINY . '/images/turned.jpg');
        $mended = substr($whole, 0, 2000) . "\xff\xd9";
        self::assertThrows(FileException::class, "in image 'b'", static fn() => $classifier->predict(['b' => $mended]));
        $padded = substr_replace($whole, "\0\0\0\0\0\0", strpos($whole, "\xff\xdb"), 0);
        self::assertSame($classifier->predictProba([$whole]), $classifier->predictProba([$padded]));
    }

    public function testBadImagesAreNamed(): void
    {
        [$classifier, $png] = [
            ImageClassifier::load(self::TINY . '/timm'),
            file_get_contents(self::TINY . '/images/plain.png'),
        ];
        self::assertSame(
            $classifier->predictProba([self::TINY . '/images/plain.png']),
            $classifier->predictProba([$png]),
        );
        $header = 'IHDR' . pack('NN', 20_000, 20_000) . substr($png, 24, 5);
        $faults = [
            'cannot read /absent.png' => '/absent.png',
            'it is a directory' => self::TINY,
            'not a JPEG, PNG or WebP image' => "GIF89a\0\0",
            'cannot read the image' => substr($png, 0, 200),
            '20000 by 20000 pixels' => substr_replace($png, $header . pack('N', crc32($header)), 12, 21),
        ];
        foreach ($faults as $message => $image) {
            self::assertThrows(FileException::class, $message, static fn() => $classifier->predict([$image]));
        }
        mt_srand(1);
        foreach (array_merge(...array_fill(0, 40, self::images())) as $path) {
            $damaged = file_get_contents($path);
            $damaged[mt_rand(0, min(700, strlen($damaged) - 1))] = chr(mt_rand(0, 255));
            try {
                self::assertCount(1, $classifier->predict([$damaged]));
            } catch (FileException $error) {
                self::assertStringStartsWith('cannot read the image', $error->getMessage());
            }
        }
    }
}
