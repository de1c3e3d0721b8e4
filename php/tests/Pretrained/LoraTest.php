<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Exception\NonFiniteException;
use Talario\Internal\GgufFile;
use Talario\Internal\Pretrained\Lora\AssistantTurns;
use Talario\Pretrained\TextGenerator;
use Talario\Pretrained\Tokenizer;
use Talario\SafeTensorsIO;

/** @mago-expect lint:kan-defect Each test loops over its cases. */
final class LoraTest extends ChatCase
{
    private static function tensors(string $dir): array
    {
        $tensors = SafeTensorsIO::load("{$dir}/adapter_model.safetensors");
        ksort($tensors);
        return array_map(static fn($tensor) => $tensor->toArray(), $tensors);
    }

    /** Each sequence's text, with the assistant's tokens in «». */
    private static function marked(Tokenizer $tokenizer, array $conversation): array
    {
        $show = static fn($id) => $id < 0 ? $tokenizer->decode([~$id]) : "«{$tokenizer->decode([$id])}»";
        return array_map(
            static fn($sequence) => str_replace('»«', '', implode('', array_map($show, unpack('l*', $sequence)))),
            (new AssistantTurns($tokenizer, [1], 999))->sequences([$conversation], 'conversation'),
        );
    }

    public function testPeftGivesTheSameLogitsAndGetsTheSameFilesBack(): void
    {
        $bare = array_slice(self::logits(TextGenerator::load(self::MODEL)), 0, 48);
        foreach (self::recording('logits') as $name => $expected) {
            $chat = TextGenerator::load(self::MODEL, adapter: self::CHAT . "/{$name}");
            self::assertEqualsWithDelta($expected, array_slice(self::logits($chat), 0, 48), 2e-5, $name);
            self::assertNotEqualsWithDelta($expected, $bare, 0.05);
            $chat->saveAdapter($this->dir);
            self::assertSame(self::tensors(self::CHAT . "/{$name}"), self::tensors($this->dir));
            self::assertFileEquals(self::CHAT . "/{$name}/adapter_config.json", "{$this->dir}/adapter_config.json");
        }
    }

    public function testAnAdapterMeansTheSameBesideAGgufFilesPermutedRows(): void
    {
        $gguf = new SeededGguf('llama', 'spm');
        $settings = ['vocab_size' => count($gguf->keys['tokenizer.ggml.tokens']), 'rope_theta' => 300.0];
        $folder = $this->copy('../chat/model', $settings + ['rms_norm_eps' => 1e-5, 'tie_word_embeddings' => true]);
        $file = $gguf->write("{$folder}/model.gguf");
        $names = [
            'token_embd' => 'embed_tokens',
            'output_norm' => 'norm',
            'blk' => 'layers',
            'attn_output' => 'self_attn.o_proj',
        ];
        $names += ['attn_norm' => 'input_layernorm', 'ffn_norm' => 'post_attention_layernorm'];
        $tensors = [];
        foreach (GgufFile::tensors(GgufFile::open($file), false) as $name => $tensor) {
            $name = preg_replace(
                ['/attn_([qkv])/', '/ffn_(\w+)/'],
                ['self_attn.$1_proj', 'mlp.$1_proj'],
                strtr($name, $names),
            );
            $tensors["model.{$name}"] = preg_match('/[qk]_proj/', $name) === 1
                ? $tensor->reshape([-1, 4, 2, 32])->transpose(1, 2)->reshape([-1, 32])
                : $tensor;
        }
        SafeTensorsIO::save("{$folder}/model.safetensors", $tensors);
        foreach ([null, self::CHAT . '/trained'] as $adapter) {
            [$plain, $permuted] = [
                TextGenerator::load($folder, adapter: $adapter),
                TextGenerator::load($file, adapter: $adapter),
            ];
            self::assertEqualsWithDelta(
                self::logits($plain, [5, 80, 9, 70]),
                self::logits($permuted, [5, 80, 9, 70]),
                1e-4,
            );
        }
        $permuted->saveAdapter("{$folder}/again");
        self::assertSame(self::tensors($adapter), self::tensors("{$folder}/again"));
    }

    public function testQuantisedWeightsLearnAsFloatsDo(): void
    {
        $losses = [];
        foreach ([null, 'q8', 'q4'] as $quantize) {
            Engine::manualSeed(1);
            $chat = TextGenerator::load(self::MODEL, quantize: $quantize);
            $losses[] = $chat->fineTune(self::recording('conversations'), epochs: 12, lr: 0.01)->column('loss');
        }
        self::assertLessThan($losses[0][0] / 2, $losses[0][11]);
        self::assertNotSame($losses[0], $losses[1]);
        self::assertEqualsWithDelta($losses[0], $losses[1], 0.1);
        self::assertLessThan($losses[2][0] / 2, $losses[2][11]);
    }

    public function testTheLossIsThatOfTheAssistantsTokens(): void
    {
        foreach ([1, 2] as $size) {
            $all = self::recording('conversations');
            $history = TextGenerator::load(self::MODEL)->fineTune(
                $all,
                epochs: 1,
                batchSize: $size,
                lr: 0,
                validation: $all,
            );
            self::assertEqualsWithDelta(self::recording('loss'), $history->last()['loss'], 1e-5);
            self::assertEqualsWithDelta(self::recording('loss'), $history->last()['val_loss'], 1e-5);
        }
    }

    public function testEachTurnIsLearnedAfterThePromptThatItWouldGet(): void
    {
        $turn = static fn($role, $content, $more = []) => ['role' => $role, 'content' => $content] + $more;
        $talk = [
            $turn('system', 'S'),
            $turn('user', 'a'),
            $turn('assistant', 'b'),
            $turn('user', 'c'),
            $turn('assistant', 'd'),
        ];
        $with = fn($body, $opening = '') => Tokenizer::load($this->copy(
            '../chat/model',
            [
                'chat_template' => "{% for m in messages[1:] %}{$body}{% endfor %}{{ '{$opening}' if add_generation_prompt }}",
            ],
            'tokenizer_config.json',
        ));
        $plain = $with('{{ m.role[0] }}:{{ m.content }}<|im_end|>;', 'a:');
        self::assertSame(['u:a<|im_end|>;a:«b<|im_end|>»;u:c<|im_end|>;a:«d<|im_end|>»'], self::marked($plain, $talk));
        $talk[2]['weight'] = 0;
        self::assertSame(['u:a<|im_end|>;a:b<|im_end|>;u:c<|im_end|>;a:«d<|im_end|>»'], self::marked($plain, $talk));
        $talk[2]['weight'] = 1;

        // The first moves the system message, as Mistral's does, and the second drops earlier thoughts, as Qwen 3's does.
        $moving = $with(
            "{% if m.role == 'user' %}({{ messages[0].content if loop.last }}{{ m.content }}){% else %}{{ m.content }}<|im_end|>{% endif %}",
        );
        self::assertSame(['(Sa)«b<|im_end|>»', '(a)b<|im_end|>(Sc)«d<|im_end|>»'], self::marked($moving, $talk));
        $thinking = $with("{{ m.role[0] }}:{{ '~' if loop.last and m.role != 'user' }}{{ m.content }}<|im_end|>", 'a:');
        self::assertSame(
            ['u:a<|im_end|>a:«~b<|im_end|>»', 'u:a<|im_end|>a:b<|im_end|>u:c<|im_end|>a:«~d<|im_end|>»'],
            self::marked($thinking, $talk),
        );
    }

    public function testAModelLearnsRepliesAndCallsAndKeepsThemWhenSaved(): void
    {
        [$ask, $tools] = [[['role' => 'user', 'content' => 'the weather']], [['name' => 'weather']]];
        $conversations = [
            [...self::HELLO, ['role' => 'assistant', 'content' => 'the cat sat']],
            [
                'messages' => [...$ask, ['role' => 'assistant', 'tool_calls' => [['name' => 'weather']]]],
                'tools' => $tools,
            ],
        ];
        $chat = TextGenerator::load(self::MODEL);
        [$clone, $before, $open] = [clone $chat, $chat->generate(self::HELLO, 9), $chat->stream(self::HELLO, 9)];
        $chat->fineTune(new \ArrayIterator($conversations), loraRank: 8, loraDropout: 0.05, epochs: 60, lr: 0.02);
        $chat->saveAdapter($this->dir);
        foreach ([$chat, TextGenerator::load(self::MODEL, adapter: $this->dir)] as $tuned) {
            self::assertSame('the cat sat', $tuned->generate(self::HELLO));
            $reply = $tuned->complete($ask, $tools);
            self::assertSame([['weather'], 'tool_calls'], [
                array_column($reply->toolCalls, 'name'),
                $reply->finishReason,
            ]);
            self::assertSame(self::logits($chat), self::logits($tuned));
        }
        self::assertSame([$before, $before], [$clone->generate(self::HELLO, 9), implode('', [...$open])]);
    }

    public function testAFailedRunChangesNothingAndAKilledOneResumes(): void
    {
        $load = static fn() => TextGenerator::load(self::MODEL, adapter: self::CHAT . '/trained');
        [$chat, $all] = [$load(), self::recording('conversations')];
        self::assertThrows(NonFiniteException::class, 'not finite', static fn() => $chat->fineTune($all, lr: 1e38));
        self::assertSame(self::logits($load()), self::logits($chat));

        mkdir($this->dir);
        $settings = ['epochs' => 40, 'batchSize' => 1, 'lr' => 0.01];
        Engine::manualSeed(3);
        $chat->fineTune($all, ...$settings);
        self::assertNotSame(self::logits($load()), self::logits($chat));
        $settings += ['checkpoint' => "{$this->dir}/run", 'checkpointEvery' => 3];
        $code = '[$model, $adapter, $all, $settings] = json_decode($argv[1], true); require ini_get("auto_prepend_file");
            $chat = Talario\Pretrained\TextGenerator::load($model, adapter: $adapter);
            Talario\Engine::manualSeed(3); $chat->fineTune($all, ...$settings);';
        $php = [
            PHP_BINARY,
            '-dextension=' . getenv('TALARIO_TEST_EXTENSION'),
            '-dauto_prepend_file=' . self::ROOT . '/php/autoload.php',
        ];
        $arguments = json_encode([self::MODEL, self::CHAT . '/trained', $all, $settings]);
        $process = proc_open([...$php, '-r', $code, $arguments], [], $pipes, null, ['TALARIO_DEVICE' => 'cpu']
        + getenv());
        while (!is_file($settings['checkpoint']) && proc_get_status($process)['running']) {
            usleep(1000);
        }
        proc_terminate($process, 9);
        proc_close($process);
        Engine::manualSeed(4);
        $resumed = $load();
        $resumed->fineTune($all, ...$settings);
        self::assertSame(self::logits($chat), self::logits($resumed));
    }

    public function testWhatWouldGiveOtherLogitsThanPeftsIsRefused(): void
    {
        $settings = [
            'use_dora' => true,
            'bias' => 'all',
            'lora_bias' => true,
            'peft_type' => 'IA3',
            'task_type' => 'SEQ_CLS',
            'init_lora_weights' => 'pissa',
            'modules_to_save' => ['lm_head'],
            'layer_replication' => [[0, 2], [1, 2]],
            'alora_invocation_tokens' => [5],
            'trainable_token_indices' => [5],
            'target_parameters' => ['mlp.experts'],
            'use_next_years_trick' => true,
        ];
        $faults = array_combine(array_keys($settings), array_chunk($settings, 1, true))
        + [
            'needs floats of shape [4, 32]' => ['r' => 4],
            "no tensor 'base_model.model.model.layers.0.self_attn.k_proj" => ['target_modules' => '.*[qkv]_proj'],
            'v_proj.lora_A.weight' => ['target_modules' => ['q_proj']],
        ];
        foreach ($faults as $message => $change) {
            $dir = $this->copy('../chat/plain', $change, 'adapter_config.json');
            self::assertThrows(
                FileException::class,
                $message,
                static fn() => TextGenerator::load(self::MODEL, adapter: $dir),
            );
        }
    }

    public function testMistakesAreNamed(): void
    {
        [$chat, $all] = [TextGenerator::load(self::MODEL), self::recording('conversations')];
        $tuned = TextGenerator::load(self::MODEL, adapter: self::CHAT . '/plain');
        $long = [...self::HELLO, ['role' => 'assistant', 'content' => str_repeat('~', 3000)]];
        $mistakes = [
            'there is no conversation' => static fn() => $chat->fineTune([]),
            "conversation '2': it has no message with the role 'assistant'" => static fn() => $chat->fineTune([
                ...$all,
                self::HELLO,
            ]),
            "message 'role' must be an array" => static fn() => $chat->fineTune($all[0]),
            "longer than the model's context of 2048" => static fn() => $chat->fineTune([$long]),
            'loraRank must be from 1 to 32' => static fn() => $chat->fineTune($all, loraRank: 0),
            "no layer 'query'; targetModules may have q_proj" => static fn() => $chat->fineTune($all, targetModules: [
                'query',
            ]),
            'another loraRank' => static fn() => $tuned->fineTune($all, loraRank: 4),
            'another targetModules' => static fn() => $tuned->fineTune($all, targetModules: ['q_proj']),
            'call fineTune() first' => fn() => $chat->saveAdapter($this->dir),
        ];
        foreach ($mistakes as $message => $mistake) {
            self::assertThrows(ArgumentException::class, $message, $mistake);
        }
        self::assertThrows(FileException::class, 'it holds a model', fn() => $tuned->saveAdapter($this->copy('llama')));
    }
}
