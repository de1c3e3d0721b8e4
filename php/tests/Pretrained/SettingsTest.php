<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Pretrained\Chat\Request;
use Talario\ModelStore;
use Talario\Pretrained\Embedder;
use Talario\Pretrained\ImageClassifier;
use Talario\Pretrained\Reranker;
use Talario\Pretrained\TextClassifier;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;

/**
 * Each setting of a repository gives Python's result, or is refused by name.
 *
 * @mago-expect lint:kan-defect Each test loops over its own table of cases.
 */
final class SettingsTest extends PublishedCase
{
    public static function settings(): iterable
    {
        ['inputs' => $inputs, 'cases' => $cases] = json_decode(file_get_contents(self::TINY . '-settings.json'), true);
        foreach ($cases as $at => $case) {
            yield "{$at}: {$case['task']} " . substr(json_encode($case['edits']), 0, 200) => [$case, $inputs];
        }
    }

    /** @dataProvider settings */
    public function testASettingGivesPythonsResult(array $case, array $inputs): void
    {
        [$dir, $expected] = [$this->edited($case['model'], $case['edits']), $case['expected']];
        match ($case['task']) {
            'embed' => self::assertEqualsWithDelta($expected, self::embed($dir, $inputs['texts']), 2e-4),
            'rank' => self::assertEqualsWithDelta(
                $expected,
                Reranker::load($dir)->rank($inputs['query'], $inputs['texts']),
                1e-5,
            ),
            'label' => self::assertEqualsWithDelta(
                $expected,
                TextClassifier::load($dir)->predictProba($inputs['texts']),
                1e-5,
            ),
            'tokenize' => self::assertSame($expected, self::tokenize($dir, $inputs['sample'])),
            'chat' => self::assertSame($expected, Tokenizer::load($dir)->applyChatTemplate($inputs['chat'])),
            'generate' => self::assertGenerates($expected, TextGenerator::load($dir)),
            'see' => self::assertPixels($expected, ImageClassifier::load($dir)),
        };
    }

    public function testASettingThatIsNotHonouredIsRefusedByName(): void
    {
        $refused = [
            [
                Embedder::class,
                'embedder',
                'config.json',
                [
                    'position_embedding_type' => 'relative_key',
                    'is_causal' => true,
                    'pruned_heads' => [[1]],
                    'hidden_act' => 'laplace',
                    'auto_map' => ['AutoModel' => 'own.Model'],
                    'a_future_setting' => false,
                ],
            ],
            [
                Embedder::class,
                'embedder',
                'sentence_bert_config.json',
                [
                    'transformer_task' => 'fill-mask',
                    'model_args' => ['a' => 1],
                    'tokenizer_name_or_path' => 'another/tokenizer',
                    'processing_kwargs' => ['text' => ['truncation' => false]],
                ],
            ],
            [
                Embedder::class,
                'embedder',
                'config_sentence_transformers.json',
                ['model_type' => 'SparseEncoder', 'similarity_fn_name' => 'maxsim', 'query_prefix' => '[Q]'],
            ],
            [
                Embedder::class,
                'embedder',
                '1_Pooling/config.json',
                ['pooling_mode' => 'median', 'pooling_mode_attention' => true],
            ],
            [Reranker::class, 'reranker', 'config.json', ['sbert_ce_default_activation_function' => 'own.Identity']],
            [
                TextClassifier::class,
                'distilbert',
                'config.json',
                ['id2label' => [1 => 'a', 2 => 'b', 3 => 'c'], 'hidden_size' => 8],
            ],
            [
                Tokenizer::class,
                'embedder',
                'tokenizer_config.json',
                [
                    'tokenizer_class' => 'BertJapaneseTokenizer',
                    'truncation_side' => 'both',
                    'word_tokenizer_type' => 'mecab',
                    'predict_timestamps' => true,
                ],
            ],
            [
                TextGenerator::class,
                'llama',
                'config.json',
                [
                    'quantization_config' => ['bits' => 8],
                    'partial_rotary_factor' => 0.5,
                    'sliding_window' => 4,
                    'rope_interleaved' => true,
                    'rope_scaling' => ['rope_type' => 'linear', 'factor' => 2, 'mscale' => 2],
                ],
            ],
            [TextGenerator::class, 'gpt2', 'config.json', ['scale_attn_weights' => false, 'prefix' => 'Story: ']],
            [
                TextGenerator::class,
                'gpt2',
                'generation_config.json',
                ['num_beam_groups' => 2, 'penalty_alpha' => 0.6, 'repetition_penalty' => 0, 'a_future_setting' => 1],
            ],
            [
                ImageClassifier::class,
                'resnet',
                'preprocessor_config.json',
                [
                    'image_processor_type' => 'SiglipImageProcessor',
                    'do_resize' => false,
                    'do_pad' => true,
                    'resample' => 0,
                    'crop_pct' => 2.0,
                    'size' => ['shortest_edge' => 28, 'longest_edge' => 30],
                    'do_flip_channel_order' => true,
                ],
            ],
            [
                ImageClassifier::class,
                'timm',
                'config.json',
                ['global_pool' => 'max', 'pretrained_cfg' => ['crop_mode' => 'border']],
            ],
        ];
        foreach ($refused as [$class, $model, $file, $settings]) {
            foreach ($settings as $key => $value) {
                self::assertThrows(
                    FileException::class,
                    $key,
                    fn() => $class::load($this->copy($model, [$key => $value], $file)),
                );
            }
        }
        foreach (['adapter_config.json' => '{}', 'preprocessor_config.json' => null] as $file => $edit) {
            self::assertThrows(
                FileException::class,
                $file,
                fn() => ImageClassifier::load($this->edited('resnet', [$file => $edit])),
            );
        }
    }

    public function testNotesAndUnsetKeysAreNoSettings(): void
    {
        $notes = [
            '_commit' => 'a',
            'trained_by' => 'me',
            'unsloth_version' => '1',
            'pruned_heads' => [],
            'unset' => null,
        ];
        self::assertSame(
            Embedder::load(self::TINY . '/embedder')
                ->embed('cat')
                ->toArray(),
            Embedder::load($this->copy('embedder', $notes))->embed('cat')->toArray(),
        );
    }

    public function testKeysThatTransformersDoesNotReadAreAccepted(): void
    {
        $stray = ['total_flos' => 1e15, 'intermediate_size' => 7, 'position_embedding_type' => 'absolute'];
        self::assertSame(
            TextClassifier::load(self::TINY . '/distilbert')->predictProba(['cat']),
            TextClassifier::load($this->copy('distilbert', $stray))->predictProba(['cat']),
        );
    }

    public function testATokenizerWithoutTimestampsLoads(): void
    {
        self::assertSame(
            Tokenizer::load(self::TINY . '/gpt2')->encode('cat'),
            Tokenizer::load($this->copy('gpt2', ['predict_timestamps' => false], 'tokenizer_config.json'))->encode(
                'cat',
            ),
        );
    }

    public function testANewHeadIsSingleLabelInEveryLayout(): void
    {
        foreach (['resnet', 'timm'] as $name) {
            $classifier = ImageClassifier::load($this->copy($name, ['problem_type' => 'regression']));
            $scores = $classifier->newHead(['a', 'b'])->predictProba([self::TINY . '/images/plain.png'])[0];
            self::assertEqualsWithDelta(1.0, array_sum($scores), 1e-6, $name);
        }
    }

    public function testAStoredModelOfTheFirstReleaseKeepsItsReadingOfTheSettings(): void
    {
        $folder = __DIR__ . '/../fixtures/saved-models/pretrained-1-settings';
        $expected = json_decode(file_get_contents("{$folder}/expected.json"), true);
        foreach ([
            'text' => self::recorded('texts'),
            'image' => [self::TINY . '/images/plain.png'],
        ] as $name => $inputs) {
            $model = ModelStore::load("{$folder}/{$name}");
            foreach ([$model, ModelStore::fromString(ModelStore::toString($model))] as $copy) {
                self::assertEqualsWithDelta($expected[$name]['probabilities'], $copy->predictProba($inputs), 1e-6);
            }
            // Checkpoints have the tensors under these names, and the optimizer's state in this order.
            self::assertSame($expected[$name]['state'], array_keys($model->module()->stateDict()));
        }
    }

    private static function embed(string $dir, array $texts): array
    {
        $embedder = Embedder::load($dir);
        $vectors = $embedder->embed($texts);
        return [$vectors[':, ::7']->toArray(), $vectors->size(1), $embedder->search($texts[0], $vectors)];
    }

    private static function tokenize(string $dir, string $text): array
    {
        $tokenizer = Tokenizer::load($dir);
        $ids = $tokenizer->encode($text);
        return [
            $ids,
            $tokenizer->encode($text, maxLength: 6),
            $tokenizer->decode($ids),
            $tokenizer->decode($ids, true),
        ];
    }

    /** Random weights give bytes that are not text, so the tokens are compared. */
    private static function assertGenerates(array $expected, TextGenerator $generator): void
    {
        $request = new Request($generator->tokenizer(), 'the cat sat on the mat');
        $start = fn() => $this->start($request, 16, $this->config->processor())->generation;
        [$generation, $config] = [$start->call($generator), (fn() => $this->config)->call($generator)];
        $greedy = $generation->sample($config->sampler(null, null, null, null));
        $ids = $config->beamSearch(null, null, null)?->run($generation) ?? [...$greedy];
        // Python's list has the end token too.
        self::assertSame(array_values(array_diff($expected, $config->endIds)), $ids);
    }

    private static function assertPixels(array $expected, ImageClassifier $classifier): void
    {
        $preprocessor = (fn() => $this->preprocessor)->call($classifier);
        $levels = $preprocessor->read([self::TINY . '/images/plain.png'])[0]->float();
        self::assertSame($expected[0], $levels->shape());
        $pixels = $levels->sub($preprocessor->mean)->div($preprocessor->std)->flatten()['::61'];
        // Pillow may round a level the other way.
        self::assertEqualsWithDelta($expected[1], $pixels->toArray(), 1.01 / $preprocessor->std->min()->item());
    }
}
